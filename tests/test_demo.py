"""The demo finds the call and the input file where its two runs part."""
import support


class Demo(support.TestCase):
    def test_names_the_cause(self):
        shown = self.command(support.ROOT / "examples/demo.sh", self.folder,
                             env={"CALLTRACE": str(support.CALLTRACE)}).stdout.decode()
        runs, _, report = shown.partition("$ calltrace diff")
        self.assertRegex(runs, r"(?s)total: 40\.00\n.*total: 50\.00\n")
        for text in "price_order", "discounted_price", "full_price", "order.txt":
            self.assertIn(text, report)

        found = self.calltrace_json("diff", "--json", "good.json", "bad.json", status=1)
        self.assertEqual([(each["path"][-1], each["a"]["fn"], each["b"]["fn"])
                          for each in found["differences"]],
                         [("price_order", "discounted_price", "full_price")])
