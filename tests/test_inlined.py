"""Inlined calls: against the same program with real calls, and where they end in other ways."""
from __future__ import annotations

import line_support
import support
from line_support import lines_of, marked

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in (0, 2)]

# clang leaves no trace of where one round ends in these, and the next begins.
UNROLLED = {"unrolled", "unrolled_in_part"}


def with_end(call: support.Json) -> str:
    return call["fn"] + (f"[{call['end']}]" if "end" in call else "")


class AgainstRealCalls(line_support.TestCase):
    def shapes(self, *flags: str) -> list[tuple[str, str]]:
        main, = self.roots("main", *flags)
        return [(call["fn"], support.outline(call)) for call in main["calls"]]

    def check(self, compiler: str, level: int | str, *flags: str) -> None:
        self.record(self.build("shapes.c", compiler, 0, "-DAPART", "-fno-inline"))
        real = self.shapes()
        self.record(self.build("shapes.c", compiler, level, *flags))
        self.assertNotEqual(self.shapes(), real)
        lost = UNROLLED if compiler == "clang" and level else set()
        self.assertEqual([shape for shape in self.shapes("--inlined") if shape[0] not in lost],
                         [shape for shape in real if shape[0] not in lost])

    def test_gcc(self):
        for level in 0, 1, 2, 3, "s":
            with self.subTest(level=level):
                self.check("gcc", level)

    def test_clang(self):
        for level in 0, 1, 2, "s":
            with self.subTest(level=level):
                self.check("clang", level)

    def test_other_forms_of_dwarf(self):
        for compiler, flag in (("gcc", "-gdwarf-4"), ("gcc", "-gsplit-dwarf"), ("gcc", "-flto"),
                               ("gcc", "-gno-column-info"), ("clang", "-gdwarf-4")):
            with self.subTest(compiler=compiler, flag=flag):
                self.check(compiler, 2, flag)

    def test_rust(self):
        names = {"shapes::shop::" + name for name in ("Rate::apply", "rounded", "report")}
        self.record(self.build("shapes.rs", "rustc", 0, "--cfg=apart"))
        real = support.outline(self.tree(), names=names)
        self.assertEqual(real.count("rounded"), 5)
        for level in 0, 2:
            self.record(self.build("shapes.rs", "rustc", level))
            self.assertEqual(support.outline(self.tree("--inlined"), names=names), real)

    def test_a_split_function_is_called_once(self):
        program = self.build("split.c", "gcc", 2)
        self.assertIn(b"lookup.part.0", program.read_bytes())
        self.record(program)
        tree = self.tree("--inlined")
        self.assertEqual(support.count_calls(tree)["lookup"], 16)
        outline = support.outline(tree, names={"lookup", "report"})
        self.assertEqual(outline.count("lookup(report)"), 4)


class Corners(line_support.TestCase):
    def test_cxx_has_whole_names_and_its_own_lines(self):
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("names.cc", compiler, level))
                sell, = self.roots("sell", "--inlined", "--lines")
                calls = [call for call in sell["calls"] if call.get("inlined")]
                self.assertRegex(" ".join(map(with_end, calls)),
                                 r"^shop::twice<long> shop::Till::ring sell.*::operator\(\) "
                                 r"shop::hidden \(anonymous namespace\)::local\[unwound\]$")
                self.assertIn(marked("names.cc", "lambda"), lines_of(calls[2]))
                self.assertIn(marked("names.cc", "next"), lines_of(sell))

    def test_calls_that_do_not_simply_return(self):
        expected = {
            "leaves": "leave[unwound](longjmp[unwound])",
            "asks": "own_pid(getpid),report",
            "runs_long": "once(report)" + ",report,other" * 200,
            "crashes": "fetch_twice[open](fetch[open](SIGSEGV[open]))",
        }
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("corners.c", compiler, level, "-U_FORTIFY_SOURCE"),
                            status=139)
                tree = self.tree("--inlined")
                names = {"leave", "longjmp", "own_pid", "getpid", "report", "once", "other",
                         "fetch_twice", "fetch", "SIGSEGV"}
                self.assertEqual({name: support.outline(support.find_calls(tree, name)[0],
                                                        names=names, label=with_end)
                                  for name in expected}, expected)

    def test_a_loop_that_is_only_a_call(self):
        self.record(self.build("corners.c", "gcc", 2), status=139)
        self.assertEqual(support.outline(self.tree("--inlined", "--root", "endless"),
                                         names={"turn", "report"}), ",".join(["turn(report)"] * 4))

    def test_a_child_inherits_the_call_that_forked(self):
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("corners.c", compiler, level), status=139)
                tree = self.tree("--inlined")
                child = self.tree("--inlined", "--root", "forks")["threads"][1]
                split = child["calls"][0]["calls"][0]
                self.assertEqual((split["fn"], split["inherited"]), ("split", True))
                self.assertEqual([call["fn"] for call in split["calls"]], ["fork", "report"])
                self.assertEqual(support.count_calls(tree)["split"], 1)

    def test_a_stack_lists_them(self):
        fault, middle, outer = (marked("corners.c", mark) for mark in ("fault", "middle", "outer"))
        for compiler, level in BUILDS:
            with self.subTest(compiler=compiler, level=level):
                self.record(self.build("corners.c", compiler, level), status=139)
                frame = self.calltrace_json("stack", "--json")["threads"][0]["frames"][0]
                self.assertEqual((frame["fn"], frame["src"].split("/")[-1]), ("crashes", fault))
                self.assertEqual([(call["fn"], call["called_at"].split("/")[-1])
                                  for call in frame["inlined"]],
                                 [("fetch", middle), ("fetch_twice", outer)])
                self.assertRegex(self.calltrace("stack").stdout.decode(),
                                 f"fetch .*{fault}.*\n  fetch_twice .*{middle}.*\n"
                                 f"  crashes .*{outer}")


class Commands(line_support.TestCase):
    def setUp(self):
        super().setUp()
        self.record(self.build("shapes.c", "gcc", 2))

    def test_stats_agree_with_the_tree(self):
        stats = self.calltrace_json("stats", "--json", "--inlined", "--lines")
        counts = support.count_calls(self.tree("--inlined", "--lines"))
        self.assertEqual(stats["calls"], sum(counts.values()))
        row, = (row for row in stats["functions"] if row["fn"] == "inner")
        self.assertEqual((row["calls"], row["inlined"], row.get("kind")), (4, True, None))

    def test_one_can_be_a_root(self):
        self.assertEqual(support.outline(self.tree("--inlined", "--root", "outer")),
                         ",".join(["outer(inner(report),inner(report))"] * 2))

    def test_hiding_them_gives_the_plain_tree(self):
        self.assertEqual(self.tree("--inlined", "--hide", "kind:inlined")["threads"],
                         self.tree()["threads"])

    def test_every_format_marks_them(self):
        for name, expected in (("text", b"outer \xc3\x972  (inlined, "),
                               ("jsonl", b'{"fn":"outer","inlined":true,"in":"shapes"'),
                               ("perfetto", b'{"fn":"outer","inlined":true,'),
                               ("folded", b"nested;outer;inner;report 4\n")):
            self.assertIn(expected, self.calltrace("tree", "--inlined", "--root", "nested",
                                                   "--format", name).stdout)

    def test_a_diff_takes_them_for_real_calls(self):
        self.write("a.json", self.calltrace("tree", "--inlined", "--root", "nested").stdout)
        self.record(self.build("shapes.c", "gcc", 0, "-DAPART"))
        self.write("b.json", self.calltrace("tree", "--inlined", "--root", "nested").stdout)
        self.calltrace("diff", "a.json", "b.json")
