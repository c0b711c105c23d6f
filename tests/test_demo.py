"""The examples show the causes that their pages say they do."""
import re
import sys

import support

EXAMPLES = support.ROOT / "examples"


class Examples(support.TestCase):
    def report(self):
        text = self.calltrace("diff", "good.dir", "bad.dir", status=1).stdout.decode()
        self.assertLessEqual(len(text.splitlines()), 60)
        return text

    def assert_blames_the_library(self, report):
        self.assertRegex(report, r"\nCause: .*libmiddle\.so")
        self.assertRegex(report, r"\n  _Unwind_Find_FDE +given c_middle\+\d+, returns +0x\w+ +0\n")

    def test_demo(self):
        self.need("g++")
        shown = self.command(EXAMPLES / "demo.sh", self.folder,
                             env={"CALLTRACE": str(support.CALLTRACE)}).stdout.decode()
        _, config, unwinder = re.split(r"(?m)^# ", shown)
        self.assertRegex(config, r"SIGFPE at batch\.c:\d+\n\nCause: batch\.conf:3\n"
                                 r"- A:  workers = 4\n\+ B:  workers = auto\n")
        self.assertRegex(config, r"(?s)workers = atoi[^\n]* 4 +0\n.*total / parts; +4 +0\n")
        runs, _, report = unwinder.partition("$ calltrace diff")
        self.assertRegex(runs, r"(?s)caught: negative amount\n.*terminate called")
        self.assert_blames_the_library(report)

    def test_rust_panic(self):
        self.need("rustc")
        version = self.command("rustc", "--version").stdout.split()[1]
        if [int(part) for part in version.split(b".")[:2]] < [1, 71]:
            self.skipTest('extern "C-unwind" needs Rust 1.71')
        library = EXAMPLES / "unwinder/middle.c", "-shared", "-fPIC"
        self.compile(*library, output="libmiddle.so")
        self.command("rustc", EXAMPLES / "unwinder/panics.rs", "-L.", "-Clink-arg=-Wl,-rpath,.")
        env = {"RUST_BACKTRACE": "0"}
        self.record("./panics", trace="good.dir", env=env)
        self.compile(*library, "-fno-asynchronous-unwind-tables", output="libmiddle.so")
        failed = self.record("./panics", trace="bad.dir", env=env, status=134)
        self.assertIn(b"failed to initiate panic, error 5", failed.stderr)
        self.assert_blames_the_library(self.report())

    def test_python_settings(self):
        for trace, decimal in ("good.dir", "."), ("bad.dir", ","):
            self.write("settings.json", f'{{"decimal": "{decimal}"}}')
            self.record(sys.executable, "-I", EXAMPLES / "settings/total.py", trace=trace,
                        flags=["--seed", "1"])
        report = self.report()
        self.assertIn('Cause: settings.json:1\n- A:  {"decimal": "."}\n+ B:  {"decimal": ","}\n',
                      report)
        self.assertRegex(report, r'parse_price +total\.py:14 +if settings\["decimal"\] == ","')
        self.assertRegex(report, r"parse_price:\s+A has parse_with_point; B has parse_with_comma\n")
