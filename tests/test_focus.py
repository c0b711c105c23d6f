"""With --root, lines and values are sought only under the roots, and the tree is the same."""
import support
from test_plain_paths import REPEATED

GENERATED = """
#include <string.h>
#include <sys/mman.h>
int main(void) {
    void *code = mmap((void *)0x10000000, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(code, "\\x8d\\x47\\x01\\xc3", 4);
    for (volatile int i = 0; i < 100000; i++) {}
    return ((int (*)(int))code)(41) - 42;
}
"""


class Focus(support.TestCase):
    def assert_same(self, root, *flags):
        words = "tree", "--format", "jsonl", "--values", *flags, "--root", root
        plain = self.calltrace(*words, env={"CALLTRACE_PLAIN": "focus"}).stdout
        self.assertIn(b'"args"', plain)
        self.assertEqual(self.calltrace(*words).stdout.splitlines(), plain.splitlines(), words)

    def test_unwinding_fibers_signals_and_threads(self):
        idle = "{ static char bytes[30000]; memfrob(bytes, sizeof bytes); }"
        source = "#include <cstring>" + REPEATED.replace("even(n);\n", f"{idle} even(n); {idle}\n")
        source = source.replace("n < 40", "n < 6")
        self.record(self.compile(self.write("turns.cc", source), "-O2", "-g", compiler="g++"))
        for root in "turn", "odd", "escape", "thrower", "handler", "body":
            self.assert_same(root)
            self.assert_same(root, "--lines", "--inlined")

    def test_a_fork_inside_a_root(self):
        self.record(self.compile("moments.c", "-O0", "-g", "-pthread"), "3")
        for root in "main", "work", "fork":
            self.assert_same(root, "--lines")

    def test_a_root_that_cannot_be_told_in_advance(self):
        self.record(self.compile(self.write("made.c", GENERATED)))
        self.assert_same("0x10000000")
        call = self.tree("--values", "--root", "0x1*")["threads"][0]["calls"][0]
        self.assertEqual(call["ret"], 42)

    def test_the_text_of_lines_leaves_out_the_inside_of_libraries(self):
        self.record(self.compile("moments.c", "-O0", "-g", "-pthread"), "0")
        words = "tree", "--lines", "--root", "main", "--format", "text"
        text, whole = self.calltrace(*words).stdout, self.calltrace(*words, "--internals").stdout
        self.assertRegex(text, rb"\n +atoi .*\n +moments.c:")
        self.assertNotIn(b"strtol", text)
        self.assertIn(b"strtol", whole)
        self.assertIn(b"write <stdout>", text)
