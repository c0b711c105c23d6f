"""Asks the reader of values, which probe.c has made a library of, about this very process."""
import collections
import ctypes
import datetime
import decimal
import json
import os
import pathlib
import socket
import struct
import subprocess
import sys
import traceback
import types
import unittest
from ctypes import byref, c_bool, c_char_p, c_int64, c_uint64

LIBRARY = ctypes.PyDLL(sys.argv.pop(1))
ARGUMENT, LOCAL, CLOSURE, GLOBAL = 1, 2, 4, 8
LIBRARY.probe_open.restype = LIBRARY.probe_frame.restype = c_uint64
ctypes.pythonapi.PyThreadState_Get.restype = c_uint64
STATE = c_uint64(ctypes.pythonapi.PyThreadState_Get())


def open_reader(damage=0):
    return c_uint64(LIBRARY.probe_open(sys.version_info[1], "t" in sys.abiflags, damage))


PYTHON = open_reader()


def call(name, result, *arguments):
    function = getattr(LIBRARY, name)
    function.restype = result
    answer = function(PYTHON, *(c_uint64(one) if type(one) is int else one for one in arguments))
    return answer.decode() if result is c_char_p else answer


def caught(source):
    try:
        exec(source)
    except BaseException as error:
        return error


class Failure(Exception):
    pass


class Plain:
    shared = 10**20

    def __init__(self):
        self.größe = [1]

    @property
    def computed(self):
        return 1


class Slotted:
    __slots__ = ("a", "unset")


class Exceptions(unittest.TestCase):
    def test_messages_are_a_tracebacks(self):
        errors = [caught(source) for source in (
            "{}['us']", "{}[1, 2]", "1 / 0", "open('/no/such')", "os.rename('/no/a', b'/no/b')",
            "os.close(999)", "b'a\\xff'.decode()", "b'\\xe2\\x82'.decode()", "'aé'.encode('ascii')",
            "'€😀'.encode('ascii')", "'😀'.encode('latin1')", "sys.exit(3)", "sys.exit()", "1 +* 2",
            "raise ImportError('gone')", "json.loads('x')", "assert 0", "next(iter(()))")]
        errors += [Failure(), Failure(""), Failure(1, "a"), Failure(KeyError("k")), KeyError(1, 2),
                   Failure(pathlib.Path("a/b")), OSError("plain"), Failure(None),
                   UnicodeTranslateError("Ω", 0, 1, "no")]
        if sys.version_info >= (3, 11):
            errors += [eval("ExceptionGroup")("many", [Failure()] * count) for count in (1, 2)]
        for error in errors:
            wanted = traceback.format_exception_only(type(error), error)[-1].rstrip("\n")
            for kind in 0, id(type(error)):
                self.assertEqual(call("python_exception_text", c_char_p, kind, id(error)), wanted)

    def test_pairs_that_are_not_normalised(self):
        for kind, value, wanted in (
                (KeyError, "us", "KeyError: 'us'"), (KeyError, ((1, 2),), "KeyError: (1, 2)"),
                (TypeError, "bad", "TypeError: bad"), (StopIteration, None, "StopIteration"),
                (SystemExit, 3, "SystemExit: 3"), (Failure, (1, 2), "Failure: (1, 2)"),
                (LookupError, KeyError(1), "KeyError: 1"), (Failure, KeyError("k"), "Failure: 'k'"),
                (OSError, (2, "gone", "f"), "FileNotFoundError: [Errno 2] gone: 'f'"),
                (socket.gaierror, (-2, "who"), "socket.gaierror: [Errno -2] who"),
                (int, 1, "<unreadable>")):
            self.assertEqual(call("python_exception_text", c_char_p, id(kind), id(value)), wanted)
        self.assertEqual(call("python_exception_text", c_char_p, id(MemoryError), 0), "MemoryError")

    def test_what_cannot_be_given_whole(self):
        endless = Failure()
        endless.args = (endless,)
        for error, wanted in (
                (Failure("x" * 999), "Failure: " + "x" * 191 + "…"), (endless, "Failure: ..."),
                (subprocess.CalledProcessError(1, "ls"), "subprocess.CalledProcessError: "
                 "returncode=1, cmd='ls', output=None, stderr=None")):
            self.assertEqual(call("python_exception_text", c_char_p, 0, id(error)), wanted)


class Parts(unittest.TestCase):
    def find(self, function, holder, key):
        slot = c_uint64()
        found = call(function, c_uint64, id(holder), key, byref(slot))
        if found:
            self.assertEqual(c_uint64.from_address(slot.value).value, found)
        return found

    def test_attributes(self):
        slotted = Slotted()
        slotted.a = []
        cases = [(Plain(), "größe"), (Plain(), "shared"), (Plain, "shared"), (slotted, "a"),
                 (os, "sep"), (collections.namedtuple("P", "x y")([], []), "y"),
                 (OSError(2, "no"), "strerror"), (Failure(1), "args")]
        for base, value in (int, -2**70), (tuple, (1, 2, 3)), (bytes, b"abc"), (Failure, 1):
            cases.append((type("Mine", (base,), {})(value), "tag"))
            cases[-1][0].tag = []
        for holder, name in cases:
            self.assertEqual(self.find("python_object_attribute", holder, name.encode()),
                             id(getattr(holder, name)), name)
        for holder, name in (Plain(), b"computed"), (Plain(), b"gr"), (slotted, b"unset"), (1, b""):
            self.assertEqual(self.find("python_object_attribute", holder, name), 0)

    def test_items(self):
        rows = [[i] for i in range(200)]
        for holder in rows, tuple(rows), collections.deque(rows), dict(enumerate(rows, -1)):
            for index in 0, 130, -1:
                self.assertEqual(self.find("python_object_item", holder, c_int64(index)),
                                 id(holder[index]))
            for index in 200, -201:
                self.assertEqual(self.find("python_object_item", holder, c_int64(index)), 0)
        self.assertEqual(self.find("python_object_item_named", {1: 2, "é": rows}, "é".encode()),
                         id(rows))
        self.assertEqual(self.find("python_object_item_named", rows, b"a"), 0)

    def test_payloads(self):
        address, size = c_uint64(), c_uint64()
        for value, wanted in ((-2**30 - 5, struct.pack("2I", 5, 1)), (0, b""), ("ab", b"ab"),
                              (1.5, struct.pack("d", 1.5)), ("Ω", "Ω".encode("utf-16-le")),
                              (b"xyz", b"xyz"), (bytearray(b"q"), b"q"), ([], None)):
            found = call("python_object_payload", c_bool, id(value), byref(address), byref(size))
            self.assertEqual(ctypes.string_at(address.value, size.value) if found else None, wanted)

    def test_bases(self):
        error = KeyError()
        self.assertEqual([call("python_object_is_a", c_bool, id(error), name)
                          for name in (b"KeyError", b"LookupError", b"Key")], [True, True, False])


class Frames(unittest.TestCase):
    def test_kinds_and_the_value_stack(self):
        closed = 3

        def function(a, b):
            own = (lambda: a + closed)()
            del b
            return self, look(LIBRARY.probe_frame(PYTHON, STATE), own)

        def look(frame, _):
            found = [json.loads(call("probe_variables", c_char_p, frame, kind))
                     for kind in (ARGUMENT, LOCAL, CLOSURE, GLOBAL)]
            base = call("python_frame_stack_base", c_uint64, frame)
            bottom = call("python_slot_object", c_uint64, base)
            return found, bottom

        _, ((arguments, own, closure, named), bottom) = function(1, 2)
        self.assertEqual((arguments, own, closure["closed"]), ({"a": 1}, {"own": 4}, 3))
        self.assertEqual(set(named), {"LIBRARY", "PYTHON", "STATE"})
        self.assertEqual(bottom, id(self))

    def test_before_the_cells_are_made(self):
        closed = "outside"

        def function(a, cell):
            frame = LIBRARY.probe_frame(PYTHON, STATE)
            if sys.version_info < (3, 11):  # the cells are there from the start
                return call("probe_variables", c_char_p, frame, ARGUMENT | CLOSURE)
            return call("probe_at_start", c_char_p, frame, (c_uint64 * 2)(id(a), id(cell)), 2)
            return lambda: (a, cell, closed)

        self.assertEqual(json.loads(function(1, types.CellType(2))),
                         {"a": 1, "cell": "<cell: 2>", "closed": "outside"})

    def test_a_huge_namespace_is_cut(self):
        space = {f"v{i}": i for i in range(5000)}
        exec("found = call('probe_variables', c_char_p, LIBRARY.probe_frame(PYTHON, STATE), 2)",
             globals(), space)
        self.assertEqual(list(json.loads(space["found"]))[-2:], ["v4095", "…"])


class Garbage(unittest.TestCase):
    def test_what_is_no_object(self):
        zeros = ctypes.create_string_buffer(64)
        for address in 0, 1, 2**64 - 8, ctypes.addressof(zeros):
            self.assertEqual(call("python_value_repr", c_char_p, address), "<unreadable>")
            self.assertEqual(call("probe_variables", c_char_p, address, 15), "{}")

    def test_damaged_objects_give_short_text(self):
        values = [7**99, 1e-7, 2j, "é" * 300, [b"a", (1,)], {"a": {1}}, collections.deque("ab"),
                  collections.OrderedDict(a=1), Plain(), range(3), decimal.Decimal("1.5"), Plain,
                  datetime.datetime.now(datetime.timezone.utc), pathlib.Path("a/b"), self.id,
                  sys.version_info, caught("b'\\xff'.decode()"), caught("open('/no/such')")]
        frame = LIBRARY.probe_frame(PYTHON, STATE)
        self.addCleanup(open_reader)
        for damage in [10, 30, 100] * 5:
            open_reader(damage)
            json.loads(call("probe_variables", c_char_p, frame, ARGUMENT | GLOBAL))
            for value in values:
                self.assertLess(len(call("python_value_repr", c_char_p, id(value))), 600)
                self.assertLess(len(call("python_exception_text", c_char_p, 0, id(value))), 600)


unittest.main()
