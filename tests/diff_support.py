"""Tree files made by the tests themselves, and running the diff on them."""
from __future__ import annotations

import json
from typing import Any

import support
from support import Json

LIBC = "libc.so.6"
LOADER = "ld-linux-x86-64.so.2"


def call(name: str, *children: Json, module: str = "prog", **keys: Any) -> Json:
    return {"fn": name, "in": module, **keys, **({"calls": list(children)} if children else {})}


def syscall(name: str, **keys: Any) -> Json:
    return {"fn": name, "kind": "syscall", **keys}


def module(name: str, content: str = "1", **keys: Any) -> Json:
    return {"name": name, "path": f"/lib/{name}", "hash": content, "names": "symtab", **keys}


def thread(name: str, *calls: Json) -> Json:
    return {"thread": name, "started": "exec", "command": ["./prog"], "calls": list(calls)}


def tree(*calls: Json, **keys: Any) -> Json:
    return {"calltrace": 1, "command": ["./prog"], "threads": [thread("1", *calls)],
            "modules": [module("prog", main=True), module(LIBC)], "select": {}, "folded": [],
            "exit": {"status": 0}, "complete": True, **keys}


def as_written(document: Json) -> str:
    """One call a line, as calltrace lays a tree out."""
    return json.dumps(document, separators=(",", ":")).replace('{"fn"', '\n{"fn"')


def brief(difference: Json) -> tuple[str, str, str | None, str | None]:
    """The path, the change, and the name on each side."""
    a, b = (difference[side] and difference[side]["fn"] for side in "ab")
    return "/".join(difference["path"]), difference["change"], a, b


class TestCase(support.TestCase):
    def diff(self, a: Json, b: Json, *flags: str, status: int | None = 1) -> Json:
        self.write("a.json", as_written(a))
        self.write("b.json", as_written(b))
        return self.calltrace_json("diff", "--json", *flags, "a.json", "b.json", status=status)

    def assert_same(self, a: Json, b: Json, *flags: str) -> Json:
        result = self.diff(a, b, *flags, status=0)
        self.assertEqual((result["same"], result["differences"]), (True, []))
        return result

    def changes(self, a: Json, b: Json, *flags: str) -> list[tuple[Any, ...]]:
        return [brief(difference) for difference in self.diff(a, b, *flags)["differences"]]

    def report(self, a: Json, b: Json, *flags: str, status: int = 1) -> str:
        self.write("a.json", as_written(a))
        self.write("b.json", as_written(b))
        return self.calltrace("diff", *flags, "a.json", "b.json", status=status).stdout.decode()
