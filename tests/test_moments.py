"""Each form of WHERE leads to its moment, and a WHERE that never happened says what did."""
import python_support
import support

SOURCE = support.PROGRAMS / "moments.c"


def line(mark):
    lines = SOURCE.read_text().splitlines()
    return f"moments.c:{next(n for n, text in enumerate(lines, 1) if f'<{mark}>' in text)}"


class Moments(support.TestCase):
    def start(self, *words, optimise="-O0", flags=()):
        self.record(self.compile("moments.c", optimise, "-g", "-pthread"), *words, flags=flags)

    def stack(self, where, *flags):
        return self.calltrace_json("stack", "--json", "--values", "--at", where, *flags)

    def noted(self, where, *flags):
        thread = self.stack(where, *flags)["threads"][0]
        self.assertEqual(thread["frames"][0]["fn"], "note")
        return thread["thread"], thread["frames"][0]["locals"]["number"]

    def lines(self, where):
        frames = self.stack(where)["threads"][0]["frames"]
        return [frame.get("src", "").rpartition("/")[2] for frame in frames]

    def refusal(self, where, *flags):
        return self.calltrace("stack", "--at", where, *flags, status=2).stderr.decode()

    def test_calls_and_lines_are_counted_over_threads_and_processes(self):
        for optimise in "-O0", "-O2":
            self.start("4", optimise=optimise)
            for place in "note", line("noted"):
                with self.subTest(optimise=optimise, place=place):
                    self.assertEqual(self.noted(place), ("1", 0))
                    self.assertEqual(self.noted(f"{place}#4"), ("1", 3))
                    self.assertEqual(self.noted(f"{place}#6"), ("1.1", 101))
                    self.assertEqual(self.noted(f"{place}#8"), ("1.2", 200))
                    self.assertEqual(self.noted(f"{place}#-1"), ("1.2", 202))
                    self.assertEqual(self.noted(f"{place}#-4"), ("1.1", 102))
                    self.assertEqual(self.noted(f"{place}#2", "--thread", "1.1"), ("1.1", 101))
                    self.assertEqual(self.noted(f"{place}#-1", "--thread", "1"), ("1", 3))

    def test_a_jump_to_a_functions_start_is_no_call(self):
        self.start("0", optimise="-O2")
        self.assertIn("drain was called only 2 times", self.refusal("drain#3"))

    def test_a_line_of_a_loop_is_arrived_at_once_a_round(self):
        self.start("0")
        self.assertIn("reached only 4 times in thread 1.1",
                      self.refusal(f"{line('loop')}#5", "--thread", "1.1"))

    def test_counts_hold_across_checkpoints(self):
        rounds = 3_000_000
        self.start(str(rounds), flags=["--checkpoint-every", "1ms"])
        self.assertGreater(len(self.calltrace_json("info", "--json")["checkpoints"]), 2)
        for place in "note", line("noted"):
            self.assertEqual(self.noted(f"{place}#2000000"), ("1", 1_999_999))
            for back in 1, 1000, rounds:
                self.assertEqual(self.noted(f"{place}#-{back}", "--thread", "1"),
                                 ("1", rounds - back))

    def test_output(self):
        self.start("0")
        self.assertIn(line("child"), self.lines("output:the child"))
        self.assertIn(line("second"), self.lines("output:two pieces"))
        self.assertIn("though 'in two p' was", self.refusal("output:in two parts"))

    def test_a_childs_crash_is_the_failure_even_behind_a_handler(self):
        self.start("0", "8")
        self.assertEqual(self.lines("failure")[0], line("crash"))
        self.assertIn(b"SIGSEGV", self.calltrace("stack", "--at", "failure").stdout.split(b"\n")[0])

    def test_a_call_of_null_fails_at_the_call(self):
        source = self.write("null.c", "void (*volatile hook)(void);\nint main(void) {\n"
                                      "volatile int x = 1;\nhook();\n}\n")
        self.record(self.compile(source, "-g"), status=139)
        self.assertEqual(self.lines("failure")[0], "null.c:4")

    def test_a_printed_moment_leads_to_the_same_place(self):
        self.start("4")
        for where in "start", "note#3", "note#-1", "output:pieces":
            with self.subTest(where):
                found = self.stack(where)
                self.assertEqual(self.stack(found["moment"])["threads"][0], found["threads"][0])

    def test_what_never_happened(self):
        self.start("4")
        for where, said in (("note#11", "called only 10 times"), ("note#-11", "only 10 times"),
                            ("nite", "the nearest name that was is note"),
                            ("note#0", "a number from 1 up"), ("note#x", "a number from 1 up"),
                            ("", "names no place"), ("output:", "needs the text"),
                            ("moments.c:2", "the nearest line that has is 1"),
                            (line("crash"), "reached 0 times"),
                            ("other.c:3", "no code from other.c ran"),
                            ("@zero", "is no moment"), ("@99.1", "has no moment"),
                            ("@0.99999999999", "has no moment")):
            with self.subTest(where):
                self.assertIn(said, self.refusal(where))
        self.assertIn("no thread '7'", self.refusal("note", "--thread", "7"))


@python_support.on_each_python
class PythonMoments(python_support.TestCase):
    def each_a_call_has_its_frame_and_arguments(self, python):
        script = self.write("calls.py", "def note(number):\n    return number\n\n"
                                        "for number in range(3000):\n    note(number)\n")
        self.record(python.path, "-I", "-S", script)
        for where, number in ("note", 0), ("note#-2", 2998):
            stack = self.calltrace_json("stack", "--json", "--values", "--at", where)
            frames = stack["threads"][0]["frames"]
            self.assertEqual([frame["fn"] for frame in frames[:2]], ["note", "<module>"])
            self.assertEqual(frames[0]["locals"], {"number": number})
