"""A trace and a tree that were written in format 1 still open."""
import json

import support

TRACE = support.ROOT / "tests/fixtures/format-1/trace"
TREE = TRACE.with_name("tree.json")


class FormatOne(support.TestCase):
    def test_the_trace_replays(self):
        self.assertTrue(self.calltrace_json("info", "--json", TRACE)["complete"])
        for flags in ([], ["--verify"]):
            self.assertEqual(self.calltrace("replay", *flags, TRACE).stdout, b"ok\n")

    def test_the_trace_gives_the_tree(self):
        self.assertEqual(support.outline(self.tree(trace=TRACE)),
                         support.outline(json.loads(TREE.read_text())))

    def test_its_checkpoint_restores(self):
        """The one checkpoint lies in the last of the three spins."""
        self.assertEqual(support.outline(self.tree("--from", "1", trace=TRACE)),
                         "echo(kernel(read),kernel(write)),kernel(exit_group)")

    def test_the_tree_is_read_and_compared(self):
        self.calltrace("diff", TREE, TRACE)
        other = self.write("other.json", TREE.read_text().replace('"spin"', '"twirl"', 1))
        self.assertIn(b"twirl", self.calltrace("diff", TREE, other, status=1).stdout)
