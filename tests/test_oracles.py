"""Native calls, against what the compiler's hooks and callgrind see in runs of their own."""
from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

import support

WORKLOAD = "oracles/workload.c"
FUNCTIONS = {"main", "next_number", "compare", "fibonacci", "collatz"}


class Oracles(support.TestCase):
    def instrumented_outline(self, compiler: str) -> str:
        program = self.compile(WORKLOAD, "-no-pie", "-finstrument-functions",
                               support.PROGRAMS / "oracles/hooks.c", compiler=compiler,
                               output="instrumented")
        names = dict(re.findall(r"(\w+) T (\w+)", self.command("nm", program).stdout.decode()))
        text = "".join(word if word == ")" else f",{names[word]}("
                       for word in self.command(program).stderr.decode().split())
        return text.replace("()", "").replace("(,", "(").lstrip(",")

    def callgrind_counts(self, program: Path) -> Counter[str]:
        self.need("valgrind")
        self.command("valgrind", "--tool=callgrind", "--callgrind-out-file=profile",
                     "--compress-strings=no", "--separate-recs=1", program)
        counts: Counter[str] = Counter()
        for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)",
                                      (self.folder / "profile").read_text(), re.MULTILINE):
            counts[name] += int(count)
        return counts

    def test_order_and_nesting_match_the_compilers_hooks(self):
        for compiler in ("gcc", "clang"):
            with self.subTest(compiler):
                self.record(self.compile(WORKLOAD, "-O0", compiler=compiler))
                self.assertEqual(support.outline(self.tree(), names=FUNCTIONS),
                                 self.instrumented_outline(compiler))

    def test_counts_match_callgrind(self):
        for compiler, level in (("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")):
            with self.subTest(compiler=compiler, level=level):
                program = self.compile(WORKLOAD, level, "-fno-inline", compiler=compiler)
                wanted = self.callgrind_counts(program)
                self.record(program)
                tree = support.count_calls(self.tree())
                stats = {support.name_of(row): row["calls"]
                         for row in self.calltrace_json("stats", "--json")["functions"]}
                for name in FUNCTIONS:
                    self.assertGreater(wanted[name], 0, name)
                    self.assertEqual((tree[name], stats[name]), (wanted[name],) * 2, name)
