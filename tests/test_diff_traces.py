"""The diff of traces: the branch where two runs parted, and the values around it."""
import support

PROGRAM = support.PROGRAMS / "parting.c"
SOURCE = PROGRAM.read_text()
THE_CHOICE = r"handle +parting\.c:27 .* the choice .* to line 30 +to line 28\n"
CALLS_KEYS = {"same", "differences", "inputs", "hidden"}


def line_of(comment):
    line = SOURCE[:SOURCE.index(f"/* {comment} */")].count("\n") + 1
    return f"{PROGRAM}:{line}"


class Traces(support.TestCase):
    def record_both(self, way, a, b, flags=("-g",)):
        program = self.compile("parting.c", "-pthread", *flags)
        for trace, number in ("a.dir", a), ("b.dir", b):
            self.record(program, way, str(number), trace=trace, status=None)

    def diff(self, *flags, status=1):
        return self.calltrace_json("diff", "--json", *flags, "a.dir", "b.dir", status=status)

    def report(self, status=1, a="a.dir"):
        return self.calltrace("diff", a, "b.dir", status=status).stdout.decode()

    def assert_parts_at_700(self, found):
        self.assertEqual(found["branch"]["b"]["src"], line_of("the choice"))
        self.assertEqual({found["branch"][side]["way"] for side in "ab"}, {"taken", "not taken"})
        for side, name in ("a", "usual"), ("b", "rare"):
            around = found["around"][side]
            self.assertEqual(around["enclosing"][-1]["arguments"], "item=700")
            self.assertEqual(around["finished"][-1]["result"], "1400")
            self.assertEqual(around["next"]["fn"], name)

    def test_one_turn_of_many(self):
        self.record_both("plain", 5000, 700)
        for flags in [], ["--all"], ["--ignore", "getpid"]:
            with self.subTest(flags):
                self.assert_parts_at_700(self.diff(*flags))
        report = self.report()
        self.assertRegex(report, r"Cause: argument 2 .*\n- A:  5000\n\+ B:  700\n")
        self.assertRegex(report, THE_CHOICE)
        self.assertIn("handle_all > handle: A has usual; B has rare", report)
        self.assertNotIn("Tree files", report)

    def test_under_hidden_calls(self):
        self.record_both("callback", 5000, 700)
        self.assert_parts_at_700(self.diff())

    def test_in_a_thread_and_in_a_child(self):
        for way in "thread", "child":
            with self.subTest(way):
                self.record_both(way, 5000, 700)
                found = self.diff("--ignore", "pthread_join")
                self.assertNotEqual(found["differences"][0]["thread"], "1")
                self.assert_parts_at_700(found)

    def test_inside_the_c_library(self):
        self.write("words", "b\na\n")
        for trace, locale in ("a.dir", "C"), ("b.dir", "C.UTF-8"):
            self.record("sort", "words", trace=trace, env={"LC_ALL": locale})
        report = self.report()
        self.assertIn("Cause: the environment variable LC_ALL\n- A:  C\n+ B:  C.UTF-8\n", report)
        found = self.diff()
        self.assertEqual(found["branch"]["b"]["in"], "libc.so.6")
        around = found["around"]["b"]
        self.assertIn(("getenv", True, '"C.UTF-8"'),
                      [(call["fn"], '"LC_ALL"' in call.get("arguments", ""), call.get("result"))
                       for call in around["finished"]])
        self.assertTrue(any(path.endswith("LC_IDENTIFICATION") for path in around["paths"]))

    def test_a_longer_loop(self):
        self.record_both("loop", 300, 500)
        found = self.diff()
        self.assertEqual(found["branch"]["a"]["src"], line_of("the loop"))
        for side in "ab":
            self.assertEqual(found["around"][side]["finished"][-1]["arguments"], "number=299")

    def test_without_lines_the_code_is_shown(self):
        self.record_both("plain", 5000, 700, flags=())
        self.assertRegex(self.report(), r"handle\+\w+ +calls usual +calls rare\n")
        branch = self.diff()["branch"]["b"]
        self.assertRegex(branch["at"], r"^handle\+\w+$")
        self.assertRegex("\n".join(branch["code"]), r"cmp .*\njn?e \w+$")

    def test_a_failed_system_call_has_no_branch(self):
        program = self.compile("parting.c", "-g")
        self.record(program, "open", "0", trace="a.dir", status=1)
        self.write("present", "")
        self.record(program, "open", "0", trace="b.dir")
        found = self.diff()
        self.assertNotIn("branch", found)
        self.assertIn("present", found["around"]["a"]["enclosing"][-1]["arguments"])

    def test_same_calls_with_other_output_or_status(self):
        for way, status in ("output", 0), ("status", 1):
            with self.subTest(way):
                self.record_both(way, 11, 12)
                found = self.diff(status=status)
                self.assertEqual(found.get("output_differs", False), way == "output")
                self.assertEqual([found["first_result"][side]["result"] for side in "ab"],
                                 ["11", "12"])
                self.assertEqual(found["symptom"]["kind"], way)
                self.assertRegex(self.report(status), r"twice +parting\.c:22 +return .* 22 +24\n")

    def test_equal_runs_have_nothing_to_add(self):
        self.record_both("output", 11, 11)
        found = self.diff(status=0)
        self.assertLessEqual(CALLS_KEYS, set(found))
        self.assertEqual({key for key in found if found[key]}, {"same", "hidden", "unrelated"})

    def test_tree_files_lead_to_their_traces(self):
        self.record_both("plain", 5000, 700)
        for flags in [], ["--lines"], ["--hide", "twice"]:
            with self.subTest(flags):
                for side in "ab":
                    self.write(f"{side}.json", self.calltrace("tree", *flags, f"{side}.dir").stdout)
                found = self.calltrace_json("diff", "--json", "a.json", "b.json", status=1)
                self.assert_parts_at_700(found)
        self.write("a.json", self.calltrace("tree", "a.dir").stdout)
        self.calltrace("diff", "a.json", "a.dir")
        (self.folder / "a.dir").rename(self.folder / "renamed")
        self.assertRegex(self.report(a="a.json"), THE_CHOICE)
        (self.folder / "away").mkdir()
        (self.folder / "renamed").rename(self.folder / "away/a.dir")
        self.assertRegex(self.report(a="a.json"), r"(?s)A:  usual.*B:  rare.*were not found")

    def test_quick_only_and_hide(self):
        self.record_both("plain", 5000, 700)
        self.assertEqual(set(self.diff("--quick")), CALLS_KEYS)
        self.diff("--hide", "usual", "--hide", "rare", status=0)
        [found] = self.diff("--only", "main", "--only", "rare")["differences"]
        self.assertEqual((found["path"], found["change"], found["b"]["fn"]),
                         (["main"], "only_b", "rare"))

    def test_a_rebuilt_program_is_the_same(self):
        for flags in [], ["-s"]:
            with self.subTest(flags):
                for trace, prefix in ("a.dir", ""), ("b.dir", "int more(int n) { return n; }\n"):
                    program = self.compile(self.write("copy.c", prefix + SOURCE), *flags)
                    self.record(program, "callback", "700", trace=trace)
                self.assertEqual([each["module"] for each in self.diff(status=0)["inputs"]],
                                 ["copy"])

    def test_a_difference_far_into_a_run(self):
        for way in "plain", "thread", "child":
            with self.subTest(way):
                program = self.compile("late_parting.c", "-g", "-pthread")
                for trace, item in ("a.dir", "0"), ("b.dir", "700000"):
                    self.record(program, way, item, trace=trace)
                found = self.diff()
                self.assertRegex(found["branch"]["b"]["src"], "late_parting.c:33$")
                around = found["around"]["b"]
                self.assertEqual([each["arguments"] for each in around["enclosing"][-2:]],
                                 ["count=750000", "item=700000"])
                self.assertEqual(around["enclosing"][-2]["result"], "750000")
                self.assertEqual(around["finished"], [
                    {"fn": "grind", "arguments": "rounds=500000", "result": "500000"}])
        self.assertEqual(found, self.calltrace_json("diff", "--json", "a.dir", "b.dir", status=1,
                                                    env={"CALLTRACE_PLAIN": "focus"}))

    def test_ignored_calls_stay_out_of_the_closer_look(self):
        self.record_both("plain", 5000, 700)
        found = self.diff("--ignore", "twice")
        self.assertEqual((found["branch"]["b"]["src"], found["around"]["b"]["finished"]),
                         (line_of("the choice"), []))
        self.record_both("output", 11, 12)
        name = self.diff(status=0)["first_result"]["b"]["fn"]
        self.assertNotEqual(self.diff("--ignore", name, status=0)["first_result"]["b"]["fn"], name)

    def test_real_programs_in_other_folders_with_other_buffers(self):
        script = ("import csv, tempfile\ndef use(row): pass\n"
                  "for mode in 'r', 'rb':\n    for row in open('rows', mode): use(row)\n"
                  "tempfile.NamedTemporaryFile(prefix='job', dir='.').close()\n")
        commands = [["sed", "-i", "-n", "$=", "rows"], ["realpath", "rows"],
                    ["/usr/bin/python3", "-B", "-c", script]]
        for command in commands:
            with self.subTest(command[0]):
                for side, start in ("a", 10000), ("b", 100000):
                    (self.folder / side).mkdir(exist_ok=True)
                    self.write(f"{side}/rows", "".join(f"{start + n}\n" for n in range(3000)))
                    self.record(*command, trace=self.folder / f"{side}.dir", cwd=self.folder / side,
                                env={"PYTHONHASHSEED": "0"})
                self.diff("--quick", status=0)

    def test_bytecode_that_is_cached_and_call_sites_that_are_warm(self):
        self.write("table.py", "def size(row):\n    return len(row)\n")
        self.write("other.py", "")
        self.write("app.py", "import table, other\nfor n in range(99): table.size('ab')\n")
        for trace in "a.dir", "b.dir":
            self.record("/usr/bin/python3", "app.py", trace=trace,
                        env={"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": ""})
        self.assertTrue((self.folder / "__pycache__").exists())
        hidden = self.diff("--quick", status=0)["hidden"]
        self.assertLessEqual({"bytecode", "builtins"}, set(hidden))

    def test_a_folder_that_is_no_trace(self):
        (self.folder / "empty").mkdir()
        self.assertIn(b"empty", self.calltrace("diff", "empty", "empty", status=2).stderr)
