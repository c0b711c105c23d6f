"""Recording code that is made or changed while the program runs."""
import scenario_support
import support

HOT_TOTAL = str(sum(range(3000000)) % 1000003)


class Rewriting(scenario_support.TestCase):
    source = "generated/rewrite.c"

    def check_rewrites(self, name, kind="jit"):
        self.scenario(name)
        tree = self.tree()
        self.assertEqual(support.outline(tree, names={"run", "first", "second"}),
                         "run(first),run(second),run(first)")
        self.assertEqual({call["calls"][0].get("kind") for call in support.find_calls(tree, "run")},
                         {kind})

    def test_writable_code(self):
        self.check_rewrites("writable_code")

    def test_write_xor_execute(self):
        self.check_rewrites("write_xor_execute")

    def test_dual_mapped(self):
        self.check_rewrites("dual_mapped")

    def test_mapped_again_at_the_same_address(self):
        self.check_rewrites("remapped")

    def test_patched_text(self):
        self.check_rewrites("patched_text", kind=None)

    def test_rewriting_the_next_instruction(self):
        program = self.compile("generated/next_instruction.c", "-O1")
        self.assertEqual(self.round_trip(program), "123" * 3)


class Compilers(scenario_support.TestCase):
    def check_hot_loop(self, *argv):
        self.need(argv[0])
        self.assertEqual(self.round_trip(*argv).split()[0], HOT_TOTAL)
        rows = self.calltrace_json("stats", "--json")["functions"]
        self.assertIn("jit", {row.get("kind") for row in rows})

    def test_pypy(self):
        self.check_hot_loop("pypy3", "-S", support.PROGRAMS / "generated/hot.py")

    def test_node(self):
        self.check_hot_loop("node", support.PROGRAMS / "generated/hot.js")

    def test_jvm(self):
        self.need("javac")
        # Otherwise each JVM that starts opens a file which all the others have mapped.
        alone = "-XX:-UsePerfData"
        self.command("javac", f"-J{alone}", "-d", ".", support.PROGRAMS / "generated/Hot.java")
        self.check_hot_loop("java", alone, "-Xmx64m", "-cp", ".", "Hot")
