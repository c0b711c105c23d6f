"""Traces and trees that earlier versions wrote still open."""
import json

import support

FIXTURES = support.ROOT / "tests/fixtures"


class FormatOne(support.TestCase):
    trace = FIXTURES / "format-1/trace"
    saved_tree = FIXTURES / "format-1/tree.json"

    def test_the_trace_replays(self):
        self.assertTrue(self.calltrace_json("info", "--json", self.trace)["complete"])
        for flags in ([], ["--verify"]):
            self.assertEqual(self.calltrace("replay", *flags, self.trace).stdout, b"ok\n")

    def test_the_trace_gives_the_tree(self):
        self.assertEqual(support.outline(self.tree(trace=self.trace)),
                         support.outline(json.loads(self.saved_tree.read_text())))

    def test_its_checkpoint_restores(self):
        """The one checkpoint lies in the last of the three spins."""
        self.assertEqual(support.outline(self.tree("--from", "1", trace=self.trace)),
                         "echo(kernel(read),kernel(write)),kernel(exit_group)")

    def test_the_tree_is_read_and_compared(self):
        self.calltrace("diff", self.saved_tree, self.trace)
        other = self.write("other.json",
                           self.saved_tree.read_text().replace('"spin"', '"twirl"', 1))
        self.assertIn(b"twirl",
                      self.calltrace("diff", self.saved_tree, other, status=1).stdout)


class FormatTwo(FormatOne):
    trace = FIXTURES / "format-2/trace"
    saved_tree = FIXTURES / "format-2/tree.json"


class AnotherProcessor(support.TestCase):
    """programs/faithful/saved_state.S, whose buffer has no room for more than cpuid promised."""
    output = b"the low half....the high half..\n" * 2 + b"the high half..\n"

    def setUp(self):
        super().setUp()
        with open("/proc/cpuinfo") as processors:
            if "avx" not in processors.read().split():
                self.skipTest("this processor has no AVX")

    def test_a_trace_of_format_1_from_an_emulated_haswell(self):
        self.assertEqual(self.calltrace("replay", FIXTURES / "format-1/haswell").stdout,
                         self.output)

    def test_the_runtime_saves_what_the_processor_does(self):
        plain = {"CALLTRACE_PLAIN": "xsave"}
        self.record(self.compile("faithful/saved_state.S", "-nostdlib", "-static"))
        self.assertEqual(self.calltrace("replay", env=plain).stdout, self.output)
        recorded = self.record_with_checkpoints(self.compile("signals/storm_registers.c"))
        self.assertEqual(self.calltrace("replay", "--verify", env=plain).stdout, recorded.stdout)
