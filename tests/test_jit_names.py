"""Names for generated code, from perf maps and PyPy's log."""
import os
import re

import support

PYPY_LOG = {"PYPYLOG": "jit-backend-addr,jit-log-opt,jit-backend-counts:pypy.log"}
BRIDGE = support.PROGRAMS / "generated/bridge.py"


class PerfMaps(support.TestCase):
    def callees(self, mode):
        """What the generated caller calls, in the parent and then in its fork."""
        self.record(self.compile("generated/named.c"), mode)
        callers = support.find_calls(self.tree(), "caller")
        self.assertEqual({call["kind"] for call in callers}, {"jit"})
        return [support.name_of(callee) for call in callers for callee in support.calls_of(call)]

    def test_a_reused_address_has_the_name_of_the_moment(self):
        self.assertEqual(self.callees("lines"), ["first", "second", 'third "one"', "first"])

    def test_a_buffered_map_shows_its_doubt(self):
        self.assertEqual(self.callees("buffered"),
                         ["first", "first or second", 'third "one"', "first or second"])

    def test_the_stack_of_a_crash(self):
        self.record(self.compile("generated/named.c"), "crash", status=None)
        self.assertIn(b"broken", self.calltrace("stack", "trace.dir").stdout)

    def test_node(self):
        self.need("node")
        self.write("hot.js", "function spin(n) { return n * 3 % 7; }\n"
                             "for (let i = 0; i < 1e5; i++) spin(i);\n")
        pid = self.record("node", "--perf-basic-prof", "--no-turbo-inlining",
                          "--no-concurrent-recompilation", "-p",
                          "require('./hot.js'), process.pid").stdout
        os.remove(f"/tmp/perf-{int(pid)}.map")
        rows = self.calltrace_json("stats", "--json", "trace.dir")["functions"]
        self.assertIn("jit", [row.get("kind") for row in rows if "spin" in support.name_of(row)])


class PyPy(support.TestCase):
    def setUp(self):
        super().setUp()
        self.need("pypy3")

    def test_a_loop_has_its_position(self):
        self.record("pypy3", "-S", BRIDGE, env=PYPY_LOG)
        rows = self.calltrace_json("stats", "--json", "trace.dir")["functions"]
        loop, = (row for row in rows if support.name_of(row).endswith(" in inner"))
        self.assertEqual(loop["kind"], "jit")
        self.assertRegex(support.name_of(loop), r"^loop \d+ in inner$")
        self.assertRegex(loop["src"], r"bridge\.py:6$")

    def test_a_window_has_the_names_that_were_logged_before_it(self):
        script = (f"exec(open({str(BRIDGE)!r}).read())\nimport time\n"
                  "for _ in range(20): time.sleep(0.05); inner(100)")
        self.record("pypy3", "-S", "-c", script, flags=["--checkpoint-every", "0.2s"],
                    env=PYPY_LOG)
        start = self.calltrace_json("info", "--json", "trace.dir")["checkpoints"][-3]["id"]
        self.assertRegex(self.calltrace("stats", "--from", str(start), "trace.dir").stdout,
                         rb"loop \d+ in inner")

    def test_a_bridge_with_no_bytecode_is_at_its_guard(self):
        self.write("text", "Loop 1 (f;a.py:1-2~#4 NOP) has address 0x10 to 0x20 (bootstrap 0x8)\n"
                           "[1] {jit-log-opt-loop\n"
                           "debug_merge_point(0, 0, 'f;a.py:1-9~#6 NOP')\n"
                           "+4: guard_true(i1, descr=<Guard0xab>) []\n"
                           "[2] jit-log-opt-loop}\n"
                           "bridge out of Guard 0xab has address 0x30 to 0x40\n"
                           "[3] {jit-log-opt-bridge\n"
                           "+8: --end of the loop--\n")
        self.record("dd", "if=text", "of=pypy.log", "bs=64", env=PYPY_LOG)
        rows = self.calltrace_json("stats", "--blocks", "--json", "trace.dir")["pypy"]
        self.assertEqual([(row["fn"], row["src"]) for row in rows],
                         [("loop 1 in f", "a.py:2"), ("bridge 0xab in f", "a.py:9")])

    def test_counts_agree_with_pypy(self):
        self.record("pypy3", "-S", BRIDGE, env=PYPY_LOG)
        log = (self.folder / "pypy.log").read_text().partition("{jit-backend-counts")[2]
        expected = {}
        for word, number, count in re.findall(r"^(\w+)[ (](\d+)\)?:(\d+)$", log, re.M):
            if word == "TargetToken":
                expected[next(reversed(expected))][1] = int(count)
            else:
                expected["loop" if word == "entry" else word, int(number)] = [int(count), None]
        rows = self.calltrace_json("stats", "--blocks", "--json", "trace.dir")["pypy"]
        self.assertEqual({(row["type"], row["id"]): [row["entered"], row.get("looped")]
                          for row in rows}, expected)
        bridge = next(row for row in rows if row["type"] == "bridge")
        self.assertRegex(bridge["src"], r"bridge\.py:7$")
        self.assertEqual(bridge["hex_id"], hex(bridge["id"]))

    def test_a_trace_that_never_ran(self):
        log = self.write("text", "Loop 26 (idle;a b.py:1-2~#4 NOP) has address 0x1010 to 0x1020 "
                                 "(bootstrap 0x1000)\n")
        self.record("dd", f"if={log}", "of=pypy.log", env=PYPY_LOG)
        for flags in [], ["--callers"]:
            self.assertRegex(self.calltrace("stats", "--blocks", *flags, "trace.dir").stdout,
                             rb"\n +0 +- +26 +0x1a  loop 26 in idle  a b\.py:2\n")
