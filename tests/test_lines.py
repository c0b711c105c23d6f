"""The lines of native code: against gdb, against the source's own counts, and in each command."""
from __future__ import annotations

import json
import re
from pathlib import Path

import line_support
import support
from line_support import lines_of, marked

# Prints the lines at which `next` stops in the first call of each function.
NEXT = """
import gdb
for function in {functions!r}:
    gdb.execute("delete")
    gdb.execute("tbreak " + function)
    gdb.execute("run")
    frame = gdb.selected_frame()
    while frame.is_valid():
        print("at", function, frame.find_sal().line)
        gdb.execute("next")
"""
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in (0, 2)]


def stated_counts() -> dict[str, int]:
    lines = (line_support.FOLDER / "steps.c").read_text().split("\n")
    return {f"steps.c:{number}": int(found[1]) for number, line in enumerate(lines, 1)
            if (found := re.search(r"// (\d+)$", line))}


class Lines(line_support.TestCase):
    def gdb(self, program: Path, script: str) -> str:
        self.need("gdb")
        return self.command("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x",
                            self.write("script.py", script), program).stdout.decode()

    def assert_steps_as_gdb(self, program: Path, *functions: str) -> None:
        said = self.gdb(program, NEXT.format(functions=functions))
        self.record(program)
        for function in functions:
            theirs = re.findall(rf"^at {function} (\d+)$", said, re.MULTILINE)
            ours = lines_of(self.roots(function, "--lines", "--inlined")[0])
            self.assertGreater(len(theirs), 2)
            self.assertEqual([line.split(":")[1] for line in ours], theirs, function)

    def test_gcc_steps_as_gdb_does(self):
        self.assert_steps_as_gdb(self.build("steps.c", "gcc", 0),
                                 "main", "loops", "choose", "descend")

    def test_clang_steps_as_gdb_does(self):
        # In `loops`, gdb steps over the condition that `continue` leads to.
        self.assert_steps_as_gdb(self.build("steps.c", "clang", 0), "main", "choose", "descend")

    def test_rust_steps_as_gdb_does(self):
        self.assert_steps_as_gdb(self.build("shapes.rs", "rustc", 0, "--cfg=apart"),
                                 "shapes::settle")

    def test_a_stack_protector_adds_no_line(self):
        trees = []
        for flag in "-fno-stack-protector", "-fstack-protector-all":
            self.record(self.build("steps.c", "gcc", 0, flag))
            trees.append(support.outline(self.tree("--lines", "--root", "loops")))
        self.assertEqual(*trees)

    def test_counts_are_those_of_the_source(self):
        stated = stated_counts()
        for compiler, level, *flags in [("gcc", 0), ("gcc", 2), ("gcc", 2, "-gdwarf-4"),
                                        ("gcc", 2, "-gsplit-dwarf"), ("clang", 0)]:
            with self.subTest(compiler=compiler, level=level, flags=flags):
                self.record(self.build("steps.c", compiler, level, *flags))
                rows = self.calltrace_json("stats", "--json", "--lines")["functions"]
                self.assertEqual({row["fn"]: row["calls"] for row in rows if row["fn"] in stated},
                                 stated)

    def test_each_call_follows_its_line(self):
        text = (line_support.FOLDER / "steps.c").read_text().split("\n")
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("steps.c", compiler, level))
                line, calls = "", 0
                for child in self.roots("loops", "--lines")[0]["calls"]:
                    if child.get("kind") == "line":
                        line = text[int(child["fn"].split(":")[1]) - 1]
                    else:
                        self.assertIn(child["fn"] + "(", line)
                        calls += child.get("repeat", 1)
                self.assertEqual(calls, 11)

    def test_a_moment_counts_the_arrivals_of_the_tree(self):
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("names.cc", compiler, level))
                line = marked("names.cc", "next")
                self.assertEqual(lines_of(self.roots("sell", "--lines")[0]).count(line), 1)
                self.calltrace("stack", "--at", line + "#1")
                self.calltrace("stack", "--at", line + "#2", status=2)

    def test_hiding_the_lines_gives_the_plain_tree(self):
        self.record(self.build("shapes.c", "gcc", 2))
        self.assertEqual(self.tree("--lines", "--hide", "kind:line")["threads"],
                         self.tree()["threads"])

    def test_only_the_programs_lines_are_shown(self):
        self.record(self.build("steps.c", "gcc", 0))
        leaves = [call for call, _ in support.walk(self.tree("--lines"))
                  if call.get("kind") == "line"]
        self.assertEqual({leaf["in"] for leaf in leaves}, {"steps"})
        self.assertTrue(all(leaf["src"].endswith("/lines/" + leaf["fn"]) for leaf in leaves))

    def test_a_child_does_not_arrive_again_at_the_fork(self):
        self.record(self.build("corners.c", "gcc", 0), status=139)
        counts = support.count_calls(self.tree("--lines"))
        self.assertEqual([counts[marked("corners.c", mark)] for mark in ("fork", "after")], [1, 2])

    def test_the_text_has_the_source(self):
        self.record(self.build("steps.c", "gcc", 0))
        text = self.calltrace("tree", "--lines", "--root", "spin", "--format", "text").stdout
        self.assertRegex(text.decode(), r"\n    steps.c:\d+  seen = 0;\n"
                                        r"    steps.c:\d+  do seen\+\+;.* ×5\n")

    def test_a_diff_finds_the_line(self):
        source = self.write("pick.c", "int main(int argc, char **argv)\n{\n\tif (argc > 1)\n"
                                      "\t\targc = 0;\n\treturn 0;\n}\n")
        program = self.compile(source, "-g")
        for name, words in ("a", []), ("b", ["x"]):
            self.record(program, *words)
            self.write(name + ".json", self.calltrace("tree", "--lines").stdout)
        report = json.loads(self.calltrace("diff", "--json", "a.json", "b.json", status=1).stdout)
        self.assertIn("pick.c:4", json.dumps(report["differences"]))

    def test_profiles_take_no_lines(self):
        refusal = self.calltrace("stats", "--lines", "--callers", status=2)
        self.assertIn(b"--lines and --inlined cannot be used with", refusal.stderr)


class Values(line_support.TestCase):
    builds = [("gcc", 0), ("gcc", 2), ("clang", 0)]  # optimised, clang drops these variables

    def sets(self, mark: str, *flags: str) -> list[support.Json]:
        tree = self.tree("--lines", "--values", "--root", "main", *flags)
        return [leaf.get("set") for leaf in support.find_calls(tree, marked("bill.c", mark))]

    def test_a_line_has_what_it_set(self):
        for compiler, level in self.builds:
            self.record(self.build("bill.c", compiler, level))
            for flags in [], ["--inlined"]:
                with self.subTest(compiler=compiler, level=level, flags=flags):
                    self.assertEqual([found["total"] for found in self.sets("add", *flags)
                                      if found and "total" in found], [240, 540])
                    if not level:
                        self.assertEqual(self.sets("tax", *flags), [{"tax": 40}, {"tax": 50}])
                        self.assertEqual(self.sets("store", *flags), [None, None])

    def test_an_inlined_call_has_its_arguments(self):
        for compiler, level in self.builds:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("bill.c", compiler, level))
                calls = self.roots("with_tax", "--inlined", "--values")
                self.assertEqual([(call["args"], call["detail"]) for call in calls],
                                 [({"cents": cents},) * 2 for cents in (200, 250)])

    def test_long_values_make_room_for_short_ones(self):
        self.record(self.build("bill.c", "gcc", 0))
        found, = self.sets("crowd")
        self.assertEqual((found["small"], found["h4"], len(found)), (7, "…", 33))

    def test_the_text_reads_as_the_source_does(self):
        self.record(self.build("bill.c", "gcc", 0))
        text = self.calltrace("tree", "--lines", "--inlined", "--values", "--root", "settle",
                              "--format", "text").stdout.decode()
        self.assertIn("  settle(count=2) = 540  (", text)
        self.assertRegex(text, r"  total \+= with_tax.*  → total = 240\n    with_tax\(cents=200\)")
