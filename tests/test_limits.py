"""Very long chains of tail calls, very deep stacks and very large programs."""
from __future__ import annotations

import json
import os
import subprocess

import support

NESTED_TAIL_CALLS = 16
MEMORY_LIMIT_KB = 200 << 10


class Limits(support.TestCase):
    def tail_chain(self, length: int) -> None:
        self.record(self.compile("limits/tail_chain.c", "-O2", compiler="clang"), str(length))

    def test_tail_calls_nest_sixteen_deep_and_then_become_siblings(self):
        for length in (15, 16, 17, 20):
            with self.subTest(length):
                self.tail_chain(length)
                depth = min(length, NESTED_TAIL_CALLS)
                self.assertEqual(
                    support.outline(self.tree(), names={"ping", "pong"},
                                    label=lambda _: "step"),
                    "step(" * depth + ",".join(["step"] * (length - depth + 1)) + ")" * depth)

    def test_a_hundred_million_tail_calls_take_little_memory(self):
        self.tail_chain(100_000_000)
        with subprocess.Popen([support.CALLTRACE, "stats", "--json"], cwd=self.folder,
                              stdout=subprocess.PIPE) as process:
            text = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        counts = {row["fn"]: row["calls"] for row in json.loads(text)["functions"]}
        self.assertEqual((counts["ping"], counts["pong"]), (50_000_001, 50_000_000))
        self.assertLess(usage.ru_maxrss, MEMORY_LIMIT_KB)

    def test_recursion_200000_deep(self):
        self.assert_replays(self.record(self.compile("calls/deep_recursion.c", "-O1"), "200000"))
        # Too deep for a JSON parser, but there is one call a line.
        lines = self.calltrace("tree").stdout.decode().splitlines()
        dives = [line for line in lines if line.startswith('{"fn":"dive"')]
        self.assertEqual(len(dives), 200_000)
        self.assertTrue(all(line.endswith('"calls":[') for line in dives))
        floor, = (line for line in lines if line.startswith('{"fn":"touch_floor"'))
        self.assertEqual(floor.count("]}"), 200_000)

    def test_a_program_that_outgrows_the_room_for_its_translation(self):
        # Calls take far more room translated, and the second round runs the code that has moved.
        functions, calls = 2000, 40
        body = "call leaf\n" * calls
        source = self.write("large.s", "".join([
            '.section .note.GNU-stack, "", @progbits\n.text\n.globl main\n',
            ".type leaf, @function\nleaf: inc %eax\nret\n",
            *(f".type f{i}, @function\nf{i}: {body}ret\n" for i in range(functions)),
            ".type round, @function\nround:\n", *(f"call f{i}\n" for i in range(functions)),
            "ret\n.type main, @function\nmain: xor %eax, %eax\ncall round\ncall round\n",
            f"cmp ${2 * functions * calls}, %eax\nsetne %al\nret\n"]))
        self.assert_replays(self.record(self.compile(source)))
        round_, = support.find_calls(self.tree(), "round")
        self.assertEqual(round_["repeat"], 2)
        self.assertEqual(support.outline(round_),
                         ",".join(f"f{i}({','.join(['leaf'] * calls)})" for i in range(functions)))
