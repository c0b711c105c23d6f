"""Counts of blocks, callers and instructions, against gcov and callgrind; and the exports."""
from __future__ import annotations

import re
from collections import Counter

import support

LINES = "counts/lines.c"


class Counts(support.TestCase):
    def stats(self, *flags: str) -> support.Json:
        return self.calltrace_json("stats", "--json", *flags)

    def functions(self) -> dict[str, support.Json]:
        return {support.name_of(row): row for row in self.stats("--callers")["functions"]}

    def callgrind(self, *argv: support.Word) -> str:
        self.need("valgrind")
        self.command("valgrind", "--tool=callgrind", "--callgrind-out-file=oracle",
                     "--compress-strings=no", "--separate-recs=1", *argv)
        return (self.folder / "oracle").read_text()

    def annotated(self, profile: str) -> dict[str, int]:
        self.need("callgrind_annotate")
        read = self.command("callgrind_annotate", "--threshold=100", "--auto=no", profile)
        self.assertEqual(read.stderr, b"")
        return {name: int(count.replace(",", "")) for count, name in
                re.findall(r"^ *([\d,]+) .*lines\.c:(\w+)", read.stdout.decode(), re.MULTILINE)}

    def test_blocks_match_gcov(self):
        self.need("gcov")
        self.command(self.compile(LINES, "-O0", "--coverage", output="covered"))
        listing = self.command("gcov", "--stdout", *self.folder.glob("*.gcda")).stdout.decode()
        wanted = {int(line): int(count)
                  for count, line in re.findall(r"^ *(\d+): *(\d+):", listing, re.MULTILINE)}
        self.record(self.compile(LINES, "-O0", "-g"))
        found: Counter[int] = Counter()
        for block in self.stats("--blocks")["blocks"]:
            for line in block.get("lines", []) if block.get("in") == "lines" else []:
                number = int(line.rpartition(":")[2])
                found[number] = max(found[number], block["count"])
        self.assertGreater(len(wanted), 15)
        # gcov puts a function's entry on the line of its name, and the line table on its brace.
        source = (support.PROGRAMS / LINES).read_text().splitlines()
        self.assertEqual({line: found[line + (source[line] == "{")] for line in wanted}, wanted)

    def test_blocks_are_disjoint_and_listed_whole(self):
        self.record(self.compile(LINES, "-O0", "-g"))
        stats = self.stats("--blocks", "--disassemble")
        self.assertEqual(sum(row["count"] * row["instructions"] for row in stats["blocks"]),
                         stats["instructions"])
        own = sorted((row for row in stats["blocks"] if row["fn"] == "collatz"),
                     key=lambda row: row["offset"])
        self.assertEqual([row["offset"] for row in own],
                         [0] + [row["offset"] + row["size"] for row in own[:-1]])
        self.assertEqual([len(row["code"]) for row in own], [row["instructions"] for row in own])
        self.assertRegex(self.calltrace("stats", "--blocks", "--disassemble").stdout.decode(),
                         r" 30 +\d+ +0  collatz  \(lines\)  \S*lines.c:14\n +\w+:  (push|endbr)")

    def test_callers_and_recursion(self):
        self.record(self.compile(LINES, "-O0", "-g"))
        rows = self.functions()
        main, fibonacci = rows["main"], rows["fibonacci"]
        self.assertEqual({row["fn"]: row["calls"] for row in fibonacci["callers"]},
                         {"main": 1, "fibonacci": 176})
        self.assertEqual({row["fn"]: row["calls"] for row in main["callees"]},
                         {"fibonacci": 1, "collatz": 30})
        self.assertEqual(fibonacci["inclusive"], fibonacci["self"])
        self.assertEqual(main["inclusive"],
                         main["self"] + fibonacci["self"] + rows["collatz"]["self"])
        self.assertRegex(self.calltrace("stats", "--callers").stdout.decode(),
                         r" 176 +from fibonacci  \(lines\)")

    def test_nothing_is_lost_across_forks_threads_and_folded_frames(self):
        self.need("/usr/bin/python3")
        script = "import threading\nt = threading.Thread(target=dir)\nt.start()\nt.join()"
        for argv in (("sh", "-c", "echo a | cat"), ("/usr/bin/python3", "-S", "-c", script)):
            with self.subTest(argv[0]):
                self.record(*argv)
                stats = self.stats("--callers")
                self.assertEqual(sum(row["self"] for row in stats["functions"]),
                                 stats["instructions"])
                self.assertEqual(stats["calls"], self.stats()["calls"])

    def test_calls_in_sqlite_match_callgrind(self):
        self.need("sqlite3")
        argv = ("sqlite3", ":memory:", "create table t(a); insert into t values (3), (1), (2);"
                "select sum(a) from t group by a % 2;")
        wanted: Counter[str] = Counter()
        for name, count in re.findall(r"^cfn=(sqlite3_\w+)\ncalls=(\d+)", self.callgrind(*argv),
                                      re.MULTILINE):
            wanted[name] += int(count)
        self.record(*argv)
        self.assertGreater(len(wanted), 30)
        self.assertEqual({name: row["calls"] for name, row in self.functions().items()
                          if name.startswith("sqlite3_")}, dict(wanted))

    def test_callgrind_export_has_callgrinds_own_costs(self):
        program = self.compile(LINES, "-O0", "-gdwarf-4")
        self.callgrind(program)
        self.record(program)
        self.write("exported", self.calltrace("stats", "--format", "callgrind").stdout)
        found = self.annotated("exported")
        self.assertEqual(set(found), {"main", "fibonacci", "collatz"})
        self.assertEqual(found, self.annotated("oracle"))

    def test_llvm_export_drives_clang(self):
        self.need("llvm-profdata")
        self.record(self.compile(LINES, "-O0", "-g", compiler="clang"))
        self.write("samples", self.calltrace("stats", "--format", "llvm").stdout)
        shown = self.command("llvm-profdata", "show", "--sample", "samples").stdout.decode()
        self.assertRegex(shown, r"Function: fibonacci: \d+, 177, ")
        self.assertIn("5: 30, calls: collatz:30", shown)
        built = self.command("clang", "-O1", "-g", "-fno-inline", "-Werror", "-S", "-emit-llvm",
                             "-fprofile-sample-use=samples", support.PROGRAMS / LINES, "-o", "-")
        self.assertIn(b"branch_weights", built.stdout)

    def test_llvm_export_has_linkage_names(self):
        source = self.write("names.cc", "int f(int n) { return n; }\nint main() { return f(0); }\n")
        self.record(self.compile(source, "-g"))
        self.assertRegex(self.calltrace("stats", "--format", "llvm").stdout.decode(),
                         r"(?m)^_Z1fi:\d+:1\n 0: 1$")

    def test_blocks_come_with_the_plain_table_of_calls(self):
        self.record(self.compile(LINES, "-O0"))
        plain, blocks = self.stats("--thread", "1"), self.stats("--blocks")
        self.assertEqual({key: blocks[key] for key in plain}, plain)
        calls = [row["calls"] for row in self.stats("--callers")["functions"]]
        self.assertEqual(calls, sorted(calls, reverse=True))

    def test_select_keeps_the_calls_that_a_tree_would(self):
        def calls(*flags):
            found: Counter[str] = Counter()
            for row in self.stats(*flags)["functions"]:
                found[support.name_of(row)] += row["calls"]
            return +found

        self.need("/usr/bin/python3")
        script = ("import os, threading\ndef f(n): return n and f(n - 1) + len(os.getcwd())\n"
                  "t = threading.Thread(target=f, args=[3])\nt.start()\nt.join()\nos.fork()\nf(2)")
        self.record("/usr/bin/python3", "-S", "-c", script)
        for flags in (("--root", "f"), ("--thread", "1.1"), ("--thread", "1.2"), ("--depth", "4"),
                      ("--only", "kind:python", "--hide", "f", "--depth", "3"),
                      ("--root", "f", "--only", "kind:syscall")):
            with self.subTest(flags):
                self.assertTrue(wanted := calls(*flags))
                self.assertEqual(calls("--callers", *flags), wanted)

    def test_select_on_instructions(self):
        self.record(self.compile(LINES, "-O0", "-g"))
        whole = self.functions()
        part = self.stats("--callers", "--blocks", "--root", "collatz")
        self.assertEqual(part["instructions"], whole["collatz"]["inclusive"])
        blocks = self.stats("--blocks")["blocks"]
        self.assertEqual(part["blocks"], [row for row in blocks if row["fn"] == "collatz"])
        self.assertEqual(self.stats("--blocks", "--only", "collatz")["blocks"], part["blocks"])

        cut = self.stats("--callers", "--blocks", "--root", "main", "--depth", "1")
        self.assertEqual([(row["fn"], row["self"], row["inclusive"]) for row in cut["functions"]],
                         [("main", whole["main"]["self"], whole["main"]["inclusive"])])
        self.assertEqual({row["fn"] for row in cut["blocks"]}, {"main"})

        rows = self.stats("--callers", "--only", "lines", "--hide", "main")["functions"]
        collatz, = (row for row in rows if row["fn"] == "collatz")
        self.assertEqual([(row["fn"], row["calls"]) for row in collatz["callers"]],
                         [("_start", 30)])
        self.write("exported",
                   self.calltrace("stats", "--format", "callgrind", "--root", "collatz").stdout)
        self.assertEqual(self.annotated("exported"), {"collatz": whole["collatz"]["self"]})
        self.assertIn(b"no thread '7'",
                      self.calltrace("stats", "--blocks", "--thread", "7", status=2).stderr)
        self.assertIn(b"'absent' matches nothing",
                      self.calltrace("stats", "--blocks", "--only", "absent").stderr)

    def test_generated_blocks_stay_apart_where_their_code_differs(self):
        self.record(self.compile("counts/unnamed.c"))
        rows = self.stats("--blocks", "--disassemble", "--only", "kind:jit")["blocks"]
        self.assertEqual([(row["count"], row["code"]) for row in rows],
                         [(count, [f"mov al, {value}", "ret"])
                          for count, value in ((10, 1), (7, 2), (4, 3))])
        self.assertEqual({row["fn"] for row in rows}, {rows[0]["address"]})

    def test_options_that_do_not_fit(self):
        for flags, message in ((("--disassemble",), b"needs --blocks"),
                               (("--format", "text"), b"callgrind or llvm"),
                               (("--format", "llvm", "--json"), b"cannot be used with"),
                               (("--blocks", "--max-nodes", "9"), b"make no tree")):
            self.assertIn(message, self.calltrace("stats", *flags, status=2).stderr)
