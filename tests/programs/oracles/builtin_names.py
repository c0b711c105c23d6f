"""Lists the C functions of the running interpreter and of the modules that the arguments name.

Each line is FILE, ADDRESS in hex, and every name that the function goes by, with tabs between.
A function of the C API is listed with no name.
"""
from __future__ import annotations

import ctypes
import importlib
import os
import sys
import types
from collections import defaultdict
from collections.abc import Iterator

WORD = ctypes.sizeof(ctypes.c_void_p)
HEADER = object.__basicsize__
ELF_TYPE_AT = 16
ET_EXEC = 2


class Place(ctypes.Structure):
    _fields_ = (("file", ctypes.c_char_p), ("base", ctypes.c_size_t),
                ("symbol", ctypes.c_char_p), ("start", ctypes.c_size_t))


def word(address: int, index: int) -> int:
    return ctypes.c_size_t.from_address(address + index * WORD).value


def field(value: object, index: int) -> int:
    return word(id(value) + HEADER, index)


def text(address: int) -> str:
    return ctypes.string_at(address).decode()


def functions_of(module: types.ModuleType) -> Iterator[tuple[int, str]]:
    definition = ctypes.pythonapi.PyModule_GetDef
    definition.restype = ctypes.c_size_t
    address = definition(ctypes.py_object(module))
    name = text(word(address + HEADER, 3)) if address else module.__name__
    prefix = "" if name == "builtins" else name + "."
    for value in vars(module).values():
        if isinstance(value, types.BuiltinFunctionType) and value.__self__ is module:
            yield word(field(value, 0), 1), prefix + value.__qualname__


def methods_of(kind: type) -> Iterator[tuple[int, str]]:
    for value in vars(kind).values():
        if isinstance(value, (types.MethodDescriptorType, types.ClassMethodDescriptorType)):
            yield word(field(value, 3), 1), f"{text(field(value.__objclass__, 1))}.{value.__name__}"


def all_types() -> list[type]:
    found = [object]
    for kind in found:
        found += [child for child in type.__subclasses__(kind) if child not in found]
    return found


def describe(address: int, names: set[str]) -> str:
    place = Place()
    ctypes.CDLL(None).dladdr(ctypes.c_size_t(address), ctypes.byref(place))
    file = os.fsdecode(place.file)
    fixed = ctypes.c_uint16.from_address(place.base + ELF_TYPE_AT).value == ET_EXEC
    is_api = place.start == address and place.symbol.startswith((b"Py", b"_Py"))
    return "\t".join([os.path.realpath(file if ".so" in file else sys.executable),
                      f"{address if fixed else address - place.base:x}",
                      *([] if is_api else sorted(names))])


def main() -> None:
    pairs = [pair for name in sys.argv[1:] for pair in functions_of(importlib.import_module(name))]
    pairs += [pair for kind in all_types() for pair in methods_of(kind)]
    names = defaultdict(set)
    for address, name in pairs:
        names[address].add(name)
    print(*sorted(describe(*item) for item in names.items()), sep="\n")


main()
