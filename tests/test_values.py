"""`tree --values`: arguments and results."""
import shutil

import support

ADDRESS = r"^0x[0-9a-f]+$"


class Values(support.TestCase):
    def values_of(self, source, *flags, compiler="gcc"):
        self.record(self.compile(source, *flags, compiler=compiler), trace=compiler)
        return self.tree("--values", trace=compiler)

    def assert_call(self, tree, name, args, ret=None):
        call, = support.find_calls(tree, name)
        self.assertEqual((call["args"], call.get("ret")), (args, ret))

    def test_types_come_from_dwarf(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                tree = self.values_of("values/types.c", "-g", compiler=compiler)
                self.assert_call(tree, "integers", {"tiny": -3, "small": 65535, "plain": -70000,
                                                    "huge": "0xffffffffffffffff", "flag": True},
                                 -4468)
                self.assert_call(tree, "floats", {"narrow": 0.1, "between": 2, "wide": -2.5},
                                 -0.40000009536743164)
                self.assert_call(tree, "shifted", {"pair": None, "copy": None, "x87": None,
                                                   "last": 5, "final": 6.5})
                self.assert_call(tree, "many", dict(a=1, b=2, c=3, d=4, e=5, f=6, g=7), 28)
                self.assert_call(tree, "nothing", {})
                self.assert_call(tree, "leaves", {"code": 9})

    def test_pointers(self):
        short, long = support.find_calls(self.values_of("values/types.c", "-g"), "pointers")
        self.assertRegex(short["args"].pop("data"), ADDRESS)
        self.assertEqual(short["args"], {"text": 'say "\ufffd"\n', "none": 0, "code": "nothing+0"})
        self.assertEqual(short["ret"], 'ay "\ufffd"\n')
        self.assertEqual(long["args"]["text"], ("0123456789" * 7)[:64] + "…")

    def test_a_class_with_a_destructor_takes_an_integer_register(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                tree = self.values_of("values/classes.cc", "-g", compiler=compiler)
                self.assert_call(tree, "pass", {"owner": None, "after": 7, "last": 0.5})

    def test_a_specialised_function_is_read_by_its_locations(self):
        source = self.write("clone.c", """
            static __attribute__((noinline)) int scale(int fixed, int n) { return fixed * n; }
            int main(int argc, char **argv) { return scale(77, argc + 4) - scale(77, argc * 5); }
            """)
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                tree = self.values_of(source, "-g", "-O3", compiler=compiler)
                call = next(c for c, _ in support.walk(tree) if c["fn"].startswith("scale"))
                self.assertEqual(call["args"]["n"], 5)
                self.assertIn(call["args"].get("fixed"), (None, 77))

    def test_values_survive_selection_and_the_text_format(self):
        self.record(self.compile("values/choice.c", "-g"), "3", "3")
        text = self.calltrace("tree", "--values", "--root", "rare", "--format", "text").stdout
        self.assertIn(b'rare(round=3) = -3', text)

    def test_registers_without_dwarf(self):
        tree = self.values_of("values/types.c")
        self.assert_call(tree, "many", [1, 2, 3, 4, 5, 6], 28)
        args = support.find_calls(tree, "pointers")[1]["args"]
        self.assertEqual(args[:3], [("0123456789" * 7)[:64] + "…", 0, "nothing+0"])
        self.assertRegex(args[3], ADDRESS)

    def test_a_pointer_to_a_pointer_is_not_text(self):
        for flags in ["-pie", "-fPIE"], ["-no-pie"]:
            with self.subTest(flags[0]):
                shutil.rmtree(self.folder / "gcc", ignore_errors=True)
                tree = self.values_of("values/printable.c", *flags)
                addresses = support.find_calls(tree, "show_address")
                self.assertEqual(len(addresses), 6)
                for call in addresses:
                    self.assertRegex(call["args"][0], ADDRESS)
                    self.assertRegex(call["ret"], ADDRESS)
                self.assertEqual([call["args"][0] for call in support.find_calls(tree, "show")],
                                 ["yes", "four", "fives", "sixes!", "seventh"])

    def test_a_lazily_bound_call_has_its_own_values(self):
        source = self.write("lazy.c", '#include <stdlib.h>\n'
                                      'int main(void) { return atoi("1234") != 1234; }\n')
        call, = support.find_calls(self.values_of(source, "-Wl,-z,lazy"), "atoi")
        # The argument has a name where the C library's debug file is installed.
        text = call["args"]["nptr" if "src" in call else 0]
        self.assertEqual((text, call["ret"]), ("1234", 1234))

    def test_the_calls_are_those_of_the_plain_tree(self):
        self.need("/usr/bin/python3")
        self.record("sh", "-c", "ls / | wc -l; /usr/bin/python3 -I -S -c 'print(len([1]))'")
        plain, valued = self.tree(), self.tree("--values")
        self.assertEqual(support.count_calls(valued), support.count_calls(plain))
        self.assertFalse([call for call, _ in support.walk(valued)
                          if "args" in call and call.get("kind") in ("builtin", "syscall")])
        self.assertEqual({type(call["args"]) for call, _ in support.walk(valued)
                          if "args" in call and call.get("kind") == "python"}, {dict})
