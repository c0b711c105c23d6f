"""`why` follows a value to its origin, through the lines that it passed."""
import shutil
import signal

import python_support
import support

FOLDER = support.PROGRAMS / "why"
EXAMPLE = support.PROGRAMS.parents[1] / "examples" / "heap"
LEVELS = "-O0", "-O2"


def place(entry):
    return entry.get("src", "").rpartition("/")[2]


class Questions(support.TestCase):
    source = "values.c"

    def line(self, mark):
        lines = (FOLDER / self.source).read_text().splitlines()
        number, = (number for number, text in enumerate(lines, 1) if text.endswith(f"<{mark}>"))
        return f"{self.source}:{number}"

    def why(self, *flags):
        return self.calltrace_json("why", "--json", *flags)

    def refusal(self, *flags):
        return self.calltrace("why", *flags, status=2).stderr.decode()

    def assert_passes(self, answer, *marks):
        """Checks that the steps have these lines, in this order."""
        places = iter(map(place, answer["steps"]))
        for mark in marks:
            self.assertTrue(self.line(mark) in places, f"no {mark} in {answer}")

    def assert_origin(self, answer, kind, mark=None, **keys):
        origin = answer["origins"][0]
        self.assertEqual({key: origin.get(key) for key in ("kind", *keys)}, {"kind": kind, **keys},
                         answer)
        if mark:
            self.assertEqual(place(origin), self.line(mark), answer)

    def step(self, answer, mark):
        return next(step for step in answer["steps"] if place(step) == self.line(mark))


class Native(Questions):
    def start(self, *words, flags=("-O0", "-g"), killed_by=None, status=0, **variables):
        program = self.compile(FOLDER / self.source, *flags, "-pthread")
        self.record(program, *words, status=128 + killed_by if killed_by else status,
                    env=variables)

    def at_each_level(self, *words, **options):
        for level in LEVELS:
            self.start(*words, flags=(level, "-g"), **options)
            yield level

    def test_a_null_pointer_leads_to_the_line_that_stored_it(self):
        for _ in self.at_each_level("null", killed_by=signal.SIGSEGV):
            answer = self.why()
            self.assertEqual(list(map(place, answer["steps"])),
                             [self.line(mark) for mark in ("crash", "copy", "clear")])
            self.assertEqual((answer["steps"][0]["name"], answer["steps"][0]["value"]),
                             ("box->total", "0"))
            self.assert_origin(answer, "code", "clear")
            self.assertIsNone(answer["gave_up"])

    def test_a_step_has_a_moment_that_other_commands_take(self):
        self.start("null", killed_by=signal.SIGSEGV)
        moment = self.step(self.why(), "copy")["moment"]
        frame = self.calltrace_json("stack", "--json", "--at", moment)["threads"][0]["frames"][0]
        self.assertEqual(place(frame), self.line("copy"))

    def test_the_text_has_the_source_and_the_origin(self):
        self.start("null", killed_by=signal.SIGSEGV)
        self.assertRegex(self.calltrace("why").stdout.decode(),
                         rf"(?s)SIGSEGV.*total_of +{self.line('crash')} +return \*box->total;"
                         rf".*box->total = 0\n.*a constant at {self.line('clear')}")

    def test_a_stripped_program_has_offsets(self):
        self.start("environment", flags=("-O2", "-s"), AMOUNT="41", OTHER="9")
        answer = self.why("--at", "output:124")
        self.assert_origin(answer, "env", name="AMOUNT")
        self.assertGreater(len(answer["steps"]), 1)
        for step in answer["steps"]:
            self.assertRegex(step["fn"], r"^values\+0x[0-9a-f]+")
            self.assertNotIn("src", step)

    def test_printed_digits_lead_to_one_variable(self):
        for _ in self.at_each_level("environment", AMOUNT="41", OTHER="9"):
            answer = self.why("--at", "output:124")
            self.assert_passes(answer, "show", "scale", "parse")
            self.assert_origin(answer, "env", name="AMOUNT", value="41")
            self.assertNotIn("OTHER", [origin.get("name") for origin in answer["origins"]])

    def test_internals_has_the_steps_of_the_library(self):
        self.start("environment", AMOUNT="41", OTHER="9")
        functions = [step["fn"] for step in self.why("--at", "output:124", "--internals")["steps"]]
        self.assertLess({"show", "environment"} & set(functions), set(functions))
        self.assertRegex(" ".join(functions), "strto|libc")

    def test_a_call_is_about_its_arguments(self):
        for _ in self.at_each_level("environment", AMOUNT="41", OTHER="9"):
            self.assert_origin(self.why("--at", "scaled"), "env", name="AMOUNT")

    def test_a_line_is_about_what_it_names(self):
        self.start("environment", AMOUNT="41", OTHER="9")
        self.assert_origin(self.why("--at", self.line("show")), "env", name="AMOUNT")

    def test_a_null_from_getenv_is_the_variable(self):
        for _ in self.at_each_level("unset", killed_by=signal.SIGSEGV):
            answer = self.why()
            self.assert_passes(answer, "initial", "unset")
            self.assertEqual(answer["origins"],
                             [{"kind": "env", "name": "NEVER_SET", "absent": True}])

    def test_a_null_from_fopen_is_the_failed_call(self):
        for _ in self.at_each_level("missing", killed_by=signal.SIGSEGV):
            answer = self.why()
            self.assert_passes(answer, "open")
            self.assert_origin(answer, "syscall", fn="openat", error="ENOENT")
            self.assertRegex(answer["origins"][0]["path"], "missing.txt$")

    def test_a_division_by_zero(self):
        for _ in self.at_each_level("divide", "0", killed_by=signal.SIGFPE):
            self.assert_origin(self.why(), "argument", index=2)

    def test_an_assertion_is_about_what_it_tested(self):
        for _ in self.at_each_level("assertion", "77", "3", killed_by=signal.SIGABRT):
            answer = self.why()
            self.assert_passes(answer, "assert", "copy")
            self.assert_origin(answer, "argument", index=2)

    def test_the_end_is_about_the_status(self):
        self.start("status", "42", status=42)
        answer = self.why()
        self.assert_passes(answer, "status")
        self.assert_origin(answer, "argument", index=2)

    def test_a_literal_and_memory_that_nothing_wrote(self):
        source = self.write("plain.c", """#include <stdio.h>
            #include <stdlib.h>
            static const char *const words[] = { "low", "high" };
            int main(int argc, char **argv) {
                const int *fresh = malloc(1 << 20);
                printf("a=%d;", fresh[5000] + 777);
                fputs(words[atoi(argv[1])], stdout);
            }""")
        self.record(self.compile(source, "-g"), "1")
        origins = self.why("--at", "output:a=")["origins"]
        self.assertEqual([(origin["kind"], place(origin)) for origin in origins],
                         [("code", "plain.c:6")])
        self.assert_origin(self.why("--at", "output:777"), "uninitialised")
        self.assert_origin(self.why("--at", "output:high"), "argument", index=1)

    def test_a_wild_jump(self):
        for _ in self.at_each_level("jump", "4660", killed_by=signal.SIGSEGV):
            answer = self.why()
            self.assert_passes(answer, "copy")
            self.assert_origin(answer, "argument", index=2)

    def test_damage_that_free_finds(self):
        self.start("damage", "x" * 30, killed_by=signal.SIGABRT)
        answer = self.why()
        self.assert_passes(answer, "free", "overrun")
        self.assert_origin(answer, "argument", index=2)

    def test_the_clock_and_random_bytes_have_their_lines(self):
        for kind in "clock", "random":
            self.start(kind)
            self.assert_origin(self.why("--at", "show", "--value", "box->count"), kind, kind)

    def test_a_string_is_its_characters(self):
        self.start("label", "fragile")
        answer = self.why("--at", "show", "--value", "box->label")
        self.assert_passes(answer, "duplicate")
        self.assert_origin(answer, "argument", index=2, value="fragile")

    def test_another_thread(self):
        for _ in self.at_each_level("thread", "55"):
            answer = self.why("--at", "show", "--value", "first.count")
            self.assertEqual(self.step(answer, "thread")["thread"], "1.1")
            self.assert_origin(answer, "argument", index=2)

    def test_a_pipe_from_a_child(self):
        self.start("piped", "60")
        answer = self.why("--at", "output:121")
        self.assert_passes(answer, "show", "send", "scale")
        self.assertEqual(self.step(answer, "scale")["thread"], "1.1")
        self.assert_origin(answer, "argument", index=2)

    def test_a_childs_argument(self):
        self.start("child", AMOUNT="60")
        answer = self.why("--at", "output:121")
        self.assert_passes(answer, "show", "thread", "format", "scale")
        self.assert_origin(answer, "env", name="AMOUNT")

    def test_a_loop_is_folded_and_its_inputs_are_counted(self):
        self.write("numbers.txt", "11\n" * 200)
        self.start("sum")
        answer = self.why("--at", "show", "--value", "box->count")
        self.assertLess(len(answer["steps"]), 6)
        lines = [origin["line"] for origin in answer["origins"] if origin["kind"] == "file"]
        self.assertEqual(len(set(lines)) + answer["omitted_origins"], 200)
        self.assertLess(len(lines), 10)

    def test_what_does_not_exist_is_an_error(self):
        self.start("thread", "55")
        self.assertIn("nothing", self.refusal("--at", "show", "--value", "nothing"))
        self.assertIn("weight", self.refusal("--at", "show", "--value", "box->weight"))
        self.assertIn("should be", self.refusal("--at", "show", "--value", "box["))
        self.assertIn("called only 1 time", self.refusal("--at", "show#2"))

    def test_cpp_through_containers_to_an_exception(self):
        self.source = "orders.cc"
        self.write("orders.txt", "apples 1\nplums 2\npears 19\nfigs 3\n")
        for _ in self.at_each_level(killed_by=signal.SIGABRT):
            answer = self.why()
            self.assert_passes(answer, "pick", "parse")
            self.assert_origin(answer, "file", line=3, text="pears 19")

    def test_a_panic_of_rust(self):
        self.source = "shelves.rs"
        self.need("rustc")
        for level in 0, 2:
            self.command("rustc", FOLDER / self.source, "-g", f"-Copt-level={level}")
            self.record("./shelves", "17", status=101)
            answer = self.why()
            self.assert_passes(answer, "pick", "parse")
            self.assert_origin(answer, "argument", index=1)

    def test_the_example(self):
        shutil.copy(EXAMPLE / "guests.txt", self.folder)
        self.record(self.compile(EXAMPLE / "guests.c", "-g"), status=128 + signal.SIGSEGV)
        answer = self.why()
        self.assertIn("strcpy", " ".join(step["text"] for step in answer["steps"]))
        self.assert_origin(answer, "file", line=4)


@python_support.on_each_python
class Python(Questions):
    source = "values.py"

    def start(self, python, *words, status=1, **variables):
        self.record(python.path, *python_support.FLAGS, FOLDER / self.source, *words, status=status,
                    env=variables)

    def each_constants_end_at_their_lines(self, python):
        self.start(python, "none")
        answer = self.why()
        self.assert_passes(answer, "upper", "store", "none")
        self.assertEqual((answer["steps"][0]["name"], answer["steps"][0]["value"]),
                         ("name", "None"))
        self.assert_origin(answer, "code", "none")

        self.start(python, "constant")
        answer = self.why()
        self.assertEqual(list(map(place, answer["steps"])),
                         [self.line("lookup"), self.line("colour")])
        self.assert_origin(answer, "code", "colour")

    def each_a_row_of_a_file(self, python):
        self.write("prices.txt", "1001\n1002\n73519\n1004\n")
        self.start(python, "row", status=0)
        show = "--at", self.line("show")
        for flags in ("--at", "output:73519"), show, (*show, "--value", 'orders["all"][-2].price'):
            answer = self.why(*flags)
            self.assert_passes(answer, "show", "parse")
            self.assert_origin(answer, "file", line=3, text="73519")
        self.assert_passes(answer, "show", "keep", "parse")
        self.assertIn("no variable 'nothing'", self.refusal(*show, "--value", "nothing.price"))
        self.assertIn("stores no '[9]'", self.refusal(*show, "--value", "orders['all'][9]"))

    def each_the_operand_of_an_exception(self, python):
        self.start(python, "divide", "5000", PARTS="0")
        answer = self.why()
        self.assert_passes(answer, "divide", "parts")
        self.assert_origin(answer, "env", name="PARTS")
        self.assertNotIn("argument", [origin["kind"] for origin in answer["origins"]])
        self.assert_origin(self.why("--at", "share"), "argument", value="5000")

    def each_a_small_integer(self, python):
        self.start(python, "divide", "-200", PARTS="7", status=0)
        self.assert_origin(self.why("--at", "share", "--value", "parts"), "env", name="PARTS")
        self.assert_origin(self.why("--at", "share", "--value", "whole"), "argument", value="-200")

    def each_a_variable_that_is_not_set(self, python):
        for mode in "unset", "required":
            self.start(python, mode)
            self.assert_origin(self.why(), "env", name="NEVER_SET", absent=True)

    def each_a_single_character(self, python):
        for grade in "r", "~":  # the interpreter has made the first already
            self.start(python, "letter", GRADE=grade)
            answer = self.why()
            self.assert_origin(answer, "env", name="GRADE")
            self.assertEqual(len(answer["origins"]), 1, answer)
