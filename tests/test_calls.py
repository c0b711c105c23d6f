"""The programs of programs/calls, each of which says in its first comments what its tree is.

    // build: FLAGS        how to compile it
    // compilers: gcc      if not both gcc and clang
    // status: N           how `record` exits, if not with 0
    // tree: main(f*2,g^3) the program's own calls; f twice in a row, then g nested three deep
    // marks: f=tail       how every call of f began or ended

A program may also print `calls NAME N`, for a count that it learns only as it runs.
"""
from __future__ import annotations

import re
import sys
from functools import partialmethod
from pathlib import Path

import support

# clang has no `noipa`, and this is its nearest way to keep a function and the calls to it.
COMPILER_FLAGS = {"gcc": [], "clang": ["-Dnoipa=noinline,optnone"]}
STARTUP = {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
           "__do_global_dtors_aux"}
SIGNALLED = 128

sys.setrecursionlimit(20000)


def header(source: Path, key: str, default: str = "") -> str:
    found = re.search(rf"^// {key}: (.*)$", source.read_text(encoding="utf-8"), re.MULTILINE)
    return found[1] if found else default


def expand(tree: str) -> str:
    tree = re.sub(r"(\w+)\*(\d+)", lambda match: ",".join([match[1]] * int(match[2])), tree)
    return re.sub(r"(\w+)\^(\d+)\((\w+)\)",
                  lambda match: f"{match[1]}(" * int(match[2]) + match[3] + ")" * int(match[2]),
                  tree)


def marks_of(call: support.Json) -> tuple[str, str]:
    return "tail" if call.get("tail") else "called", call.get("end", "returned")


class Calls(support.TestCase):
    def build(self, source: Path, compiler: str) -> Path:
        return self.compile(source, *header(source, "build").split(), *COMPILER_FLAGS[compiler],
                            compiler=compiler)

    def trace(self, source: Path, program: Path, checkpoints: bool = False) -> support.Json:
        status = int(header(source, "status", "0"))
        self.command(program, status=SIGNALLED - status if status > SIGNALLED else status)
        record = self.record_with_checkpoints if checkpoints else self.record
        recorded = record(program, status=status)
        self.assert_replays(recorded)
        if checkpoints:
            self.assert_verifies(recorded)
        tree = self.tree()
        self.assertTrue(tree["complete"])
        self.printed = re.findall(r"^calls (\w+) (\d+)$", recorded.stdout.decode(), re.MULTILINE)
        return tree

    def own_names(self, source: Path, program: Path, tree: support.Json) -> set[str]:
        names = {support.name_of(call) for call, _ in support.walk(tree)
                 if call.get("in", "").startswith(program.name)} - STARTUP
        if "-static" in header(source, "build").split():
            return names & {"main", *re.findall(r"^KEEP .*?(\w+)\(", source.read_text(), re.M)}
        return names

    def check_tree(self, source: Path, compiler: str) -> None:
        program = self.build(source, compiler)
        is_last = compiler == header(source, "compilers", "gcc clang").split()[-1]
        tree = self.trace(source, program, checkpoints=is_last)
        wanted = header(source, "tree")
        self.assertTrue(wanted or self.printed, "the program expects nothing")
        if wanted:
            self.assertEqual(support.outline(tree, names=self.own_names(source, program, tree)),
                             expand(wanted))
        counts = support.count_calls(tree)
        for name, count in self.printed:
            self.assertEqual(counts[name], int(count), name)
        for name, mark in (pair.split("=") for pair in header(source, "marks").split()):
            self.assertEqual({mark in marks_of(call) for call in support.find_calls(tree, name)},
                             {True}, f"{name} should be {mark}")

    def check_stripped(self, source: Path) -> None:
        def shape() -> str:
            return support.outline(self.trace(source, program), module=program.name,
                                   label=lambda call: "-".join(marks_of(call)))

        program = self.build(source, "gcc")
        named = shape()
        self.assertIn("(", named)
        self.command("strip", program)
        self.assertEqual(shape(), named)


for case in sorted((support.PROGRAMS / "calls").glob("[a-z]*.c*")):
    for name in header(case, "compilers", "gcc clang").split():
        setattr(Calls, f"test_{case.stem}_{name}", partialmethod(Calls.check_tree, case, name))
    if header(case, "tree"):
        setattr(Calls, f"test_{case.stem}_stripped", partialmethod(Calls.check_stripped, case))


class Roots(support.TestCase):
    def test_the_programs_start_is_a_root_beside_the_loaders(self):
        self.record(self.compile(self.write("empty.c", "int main(void) { return 0; }\n")))
        roots = self.tree()["threads"][0]["calls"]
        self.assertEqual([(root["fn"], root["in"]) for root in roots],
                         [("_start", "ld-linux-x86-64.so.2"), ("_start", "empty")])
