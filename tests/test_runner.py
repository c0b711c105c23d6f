"""The test runner and the helpers for trees: no failure may pass for a success."""
import shutil
import sys

import support

SAMPLE = """
import os, unittest

class Sample(unittest.TestCase):
    def test_passes(self):
        self.assertEqual(1 + 1, 2)

    def test_skips(self):
        self.skipTest("no such tool")

    def test_fails_in_part(self):
        for number in 1, 2:
            with self.subTest(number):
                self.assertEqual(number, 1)

    def test_leaves_early(self):
        os._exit(0)
"""

HANG = """
import signal, unittest

class Hang(unittest.TestCase):
    time_limit = 0.2

    def test_hangs(self):
        signal.pause()
"""

UNIT = """
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <cmocka.h>

static void passes(void **state) { assert_true(state); }
static void skips(void **state) { skip(); }
static void complain(void) { _exit(23); }
static void last(void **state) { LAST; }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes), cmocka_unit_test(skips), cmocka_unit_test(last) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


class Runner(support.TestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "build/tests/unit").mkdir(parents=True)
        (self.folder / "tests").mkdir()
        shutil.copy(support.ROOT / "tests/run.py", self.folder / "tests")

    def summary(self, *filters, status):
        finished = self.command(sys.executable, "tests/run.py", *filters, status=status)
        return finished.stdout.decode().splitlines()[-1]

    def test_counts_and_filters_python_tests(self):
        self.write("tests/test_sample.py", SAMPLE)
        self.assertEqual(self.summary(status=1), "1 passed, 2 failed, 1 skipped")
        self.assertEqual(self.summary("passes", "skips", status=0), "1 passed, 0 failed, 1 skipped")
        refused = self.command(sys.executable, "tests/run.py", "passes", "typo", status=2)
        self.assertIn(b"'typo'", refused.stderr)

    def test_a_hang_a_broken_file_and_an_unbuilt_test_fail(self):
        self.write("tests/test_hang.py", HANG)
        self.write("tests/test_broken.py", "import no_such_module\n")
        self.write("tests/unit/test_unbuilt.c", "")
        self.assertEqual(self.summary(status=1), "0 passed, 3 failed, 0 skipped")

    def test_counts_unit_cases(self):
        source = self.write("tests/unit/test_sample.c", UNIT)
        for last, passed, failed in [("assert_true(state)", 2, 0), ("fail()", 1, 1),
                                     ("abort()", 1, 1), ("exit(0)", 1, 1),
                                     ("atexit(complain)", 2, 1)]:
            with self.subTest(last):
                self.compile(source, f"-DLAST={last}", "-lcmocka",
                             output="build/tests/unit/test_sample")
                self.assertEqual(self.summary(status=failed),
                                 f"{passed} passed, {failed} failed, 1 skipped")


class TreeHelpers(support.TestCase):
    TREE = {"threads": [{"calls": [{"fn": "start", "in": "prog", "inherited": True, "calls": [
        {"fn": "main", "in": "prog", "calls": [
            {"fn": "qsort", "in": "libc", "repeat": 2, "calls": [
                {"fn": "com…", "sym": "compare", "in": "prog", "repeat": 2}]}]}]}]}]}

    def test_counts_multiply_repeats_and_leave_out_inherited_calls(self):
        self.assertEqual(support.count_calls(self.TREE), {"main": 1, "qsort": 2, "compare": 4})

    def test_outlines_move_children_up(self):
        self.assertEqual(support.outline(self.TREE),
                         "main(qsort(compare,compare),qsort(compare,compare))")
        self.assertEqual(support.outline(self.TREE, module="prog"),
                         "main(compare,compare,compare,compare)")
        self.assertEqual(support.outline(self.TREE, names={"qsort"}), "qsort,qsort")
