"""Exits with a local for each sample, having printed what `stack --values` should say of them."""
import collections
import dataclasses
import datetime
import decimal
import enum
import json
import math
import os
import pathlib
import random
import re
import struct
import sys
import types
import typing

SAMPLES = []
UTC = datetime.timezone.utc


def shown(value, wanted):
    SAMPLES.append((value, wanted))


def as_json(*values):
    for value in values:
        shown(value, value)


def as_repr(*values):
    for value in values:
        shown(value, repr(value))


def with_attributes(holder, **attributes):
    for name, value in attributes.items():
        setattr(holder, name, value)
    return holder


class Box:
    def __init__(self, width=7):
        self.width = width

    def __repr__(self):
        raise SystemExit("this must not run")


def numbers():
    as_json(None, True, False, 0, -1, 2**30, -2**30, 2**53, -2**53, 0.5, -0.0, 1e16, 5e-324)
    as_repr(2**53 + 1, -2**53 - 1, 2**60, -2**64, 10**27, 7**200, math.nan, math.inf, -math.inf)
    as_repr([None, True, 0, -5, 2**60 - 1, 10**18], [1.0, 0.1, 1e15, 1e16, 1e-4, 1e-5, -0.0, 1e23])
    as_repr([1j, -1j, 1 + 2j, 1.5 - 0.5j, complex(-0.0, 0), complex(math.nan, math.inf), 1e20 + 0j])
    shown(7**2000, str(7**2000)[:200] + "…")
    shown(-1 << 100000, "<negative int of 100001 bits>")
    chance = random.Random(1)
    floats = [2.0**power for power in range(-1074, 1024)]
    floats += struct.unpack("700d", bytes(chance.getrandbits(8) for _ in range(5600)))
    as_repr(*(floats[start:start + 7] for start in range(0, len(floats), 7)))
    as_repr(*map(decimal.Decimal, "0 -1.50 1e3 12e-9 0.000001 -Infinity NaN sNaN12 0e-8".split()),
            decimal.Decimal("1" + "0" * 40 + ".25"))


def strings():
    texts = ["", "tea", "café", "Ωμέγα", "a😀", "a\0b", "it's", "'\"", "\\\n\r\t\x1b\x7f\x85\xa0",
             "\u200b\u2028\ue000\U0010ffff"]
    as_json(*texts, "x" * 200)
    as_repr(texts, ["\ud800"], b"", b"a'\0\xff\n", bytearray(b"ab"), bytearray())
    trimmed = bytearray(b"abcdef")
    del trimmed[:2]
    as_repr(trimmed)
    shown("a\udc80", "a\ufffd")
    shown("é" * 10**6, "é" * 200 + "…")
    shown(b"x" * 10**6, "b'" + "x" * 198 + "…'")


def containers():
    as_repr([], (), (1,), {}, set(), frozenset(), [1, "two", None], {1, 2}, frozenset("a"),
            {"n": 3, 4: (5,), None: {}}, range(3), range(9, 2**70, -2), slice(1), slice(1, 2, 1),
            ..., NotImplemented, {1: 2}.keys(), {1: 2}.values(), {1: 2}.items(),
            types.MappingProxyType({1: 2}), types.SimpleNamespace(a=1, b="c"), sys.version_info)
    for size in 5, 100, 200, 30000, 50000:
        table, members = {str(i): i for i in range(size)}, set(range(size // 8 + 3))
        for i in range(2, size):
            del table[str(i)]
            members.discard(i)
        as_repr(table, members)
    queue = collections.deque(range(100), maxlen=40)
    queue.rotate(17)
    ordered = collections.OrderedDict({"a": 1, 2: 3, (4,): 5})
    ordered.move_to_end("a")
    as_repr(queue, collections.deque(), collections.OrderedDict(), collections.Counter("aab"),
            collections.Counter(), collections.defaultdict(list, a=[1]), collections.defaultdict())
    shown(ordered, "OrderedDict({2: 3, (4,): 5, 'a': 1})")
    if sys.version_info >= (3, 15):
        as_repr(eval("frozendict(a=1)"))


def limits():
    ring, table, box = [1], {}, Box()
    ring.append(ring)
    table["me"] = (table,)
    box.width = box
    as_repr(ring, table)
    shown(box, "Box(width=...)")
    shown([0] * 10**6, "[" + "0, " * 67 + "…]")
    deep = wide = []
    for _ in range(1000):
        deep, wide = [deep], [wide, wide]
    shown(deep, "[[[…]]]")
    shown(wide, "[[[…], […]], [[…], […]]]")
    shown(with_attributes(Box("x" * 999), rows=list(range(999)), last=1),
          "Box(width='" + "x" * 39 + "…', rows=[0, 1, 2, 3, 4, …], last=1)")


def subclasses():
    for base, value in (list, [1]), (tuple, (1,)), (set, {1}), (bytes, b"a"), (str, "é"):
        as_repr(type("Mine", (base,), {})(value))
    shown(type("Mine", (dict,), {})(a=1), "Mine({'a': 1})")
    shown(type("Mine", (int,), {})(4), 4)
    shown(type("Mine", (float,), {})(0.5), 0.5)
    shown(type("float", (), {})(), "float()")
    shown(type("collections.deque", (), {})(), "collections.deque()")
    as_repr(collections.namedtuple("Point", "x y")(1, 2), typing.NamedTuple("One", [("a", int)])(3))
    as_repr(enum.Enum("Colour", "RED").RED, enum.IntEnum("Level", "LOW HIGH").HIGH,
            enum.Enum("Word", {"YES": "y"}, type=str).YES)


def instances():
    class Base:
        __slots__ = ("z", "a", "unset")

    class Mixed(Base):
        pass

    shown(Box(), "Box(width=7)")
    shown(with_attributes(Base(), a=1, z=2), "Base(z=2, a=1)")
    shown(with_attributes(Mixed(), more=3, a=1), "Mixed(a=1, more=3)")
    shown(with_attributes(Box(), a=1, b=2), "Box(width=7, a=1, b=2)")
    shown(with_attributes(Box(), b=1, a=2), "Box(width=7, b=1, a=2)")
    emptied, looked_at, replaced = Box(), Box(), Box()
    del emptied.width
    replaced.__dict__ = {"other": 1}
    shown(emptied, "Box()")
    shown(looked_at, "Box(width=7)")
    as_repr(vars(looked_at))
    shown(replaced, "Box(other=1)")
    names = [chr(ord("α") + i) for i in range(17)] + list("abcdefghijklmnopqr")
    shown(with_attributes(Box(), **dict.fromkeys(names, 0)),
          "Box(width=7, " + ", ".join(name + "=0" for name in names) + ")")
    as_repr(dataclasses.make_dataclass("Größe", ["wide", "high"])(1, [2]))
    if sys.version_info >= (3, 10):
        as_repr(dataclasses.make_dataclass("Tight", ["wide", "high"], slots=True)(1, 2))
    shown(object(), "<object object>")
    shown(iter([]), "<list_iterator object>")
    shown(open(os.devnull), "<_io.TextIOWrapper name='/dev/null'>")
    shown(re.compile("a+"), "<re.Pattern pattern='a+'>")


async def later():
    yield


def code():
    as_repr(int, Box, collections.deque, json.JSONDecoder, len, KeyError("us"), OSError(2, "no"),
            ValueError())
    shown(os, "<module 'os'>")
    shown(lambda: 0, "<function code.<locals>.<lambda>>")
    shown(Box().__init__, "<bound method Box.__init__ of Box(width=7)>")
    shown([].append, "<built-in method append of list object>")
    shown((x for x in ()), "<generator object code.<locals>.<genexpr>>")
    shown(later(), "<async_generator object later>")
    shown(code.__code__, "<code object code>")
    shown(types.CellType(1), "<cell: 1>")


def library():
    zone = datetime.timezone(datetime.timedelta(hours=-2), "X")
    as_repr(datetime.date(2024, 2, 29), datetime.datetime(1999, 12, 31), datetime.time(1, 2, 3),
            datetime.datetime(2024, 1, 2, 3, 4, 0, 999999, UTC), datetime.time(1, tzinfo=zone),
            datetime.time(1, fold=1), datetime.timedelta(0), datetime.timedelta(-1, 2, 3))
    as_repr(pathlib.Path(), pathlib.Path("/"), pathlib.Path("a//b/./c/"), pathlib.Path("//x", "é"),
            pathlib.Path("a", "/b") / ".." / "it's", pathlib.PurePosixPath("/a/b").parent,
            pathlib.Path("/", "a"), pathlib.Path("", "a", ""))


def arrays():
    import numpy
    shown(numpy.zeros((2, 3)), "ndarray(shape=(2, 3), dtype=float64)")
    shown(numpy.arange(4, dtype="u1")[::2], "ndarray(shape=(2,), dtype=uint8)")
    shown(numpy.array(True), "ndarray(shape=(), dtype=bool)")
    shown(numpy.array(["ab"]), "ndarray(shape=(1,), dtype=str)")
    for value, wanted in ((numpy.int8(-3), -3), (numpy.uint32(2**32 - 1), 2**32 - 1),
                          (numpy.uint64(2**64 - 1), str(2**64 - 1)), (numpy.bool_(1), True),
                          (numpy.float64(0.1), 0.1), (numpy.float32(0.1), 0.1),
                          (numpy.float16(-1.5), -1.5), (numpy.float32("inf"), "inf"),
                          (numpy.complex128(1j), "1j"), (numpy.str_("a"), "'a'"),
                          ([numpy.int64(-5), numpy.bool_(0)], "[-5, False]")):
        shown(value, wanted)


for group in sys.argv[1:]:
    globals()[group]()
print(json.dumps([(wanted, type(value).__name__) for value, wanted in SAMPLES]), flush=True)
exec("def hold({}): os._exit(0)".format(", ".join(f"v{i}" for i in range(len(SAMPLES)))))
globals()["hold"](*(value for value, _ in SAMPLES))
