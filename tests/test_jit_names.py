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

    def blocks(self, *flags):
        rows = self.calltrace_json("stats", "--blocks", "--disassemble", "--json", *flags)["blocks"]
        return sorted((row["fn"], row["offset"], row["count"], row["code"][0].split()[-1])
                      for row in rows if row.get("kind") == "jit" and row["fn"] != "caller")

    def test_blocks_have_the_name_and_the_code_of_the_moment(self):
        self.record(self.compile("generated/named.c"), "lines")
        self.assertEqual(self.blocks(), [("first", 0, 2, hex(ord("f"))),
                                         ("second", 0, 1, hex(ord("s"))),
                                         ('third "one"', 0, 1, hex(ord("t")))])
        self.assertEqual(self.blocks("--thread", "1.1"), [("first", 0, 1, hex(ord("f")))])
        self.assertRegex(self.calltrace("stats", "--blocks", "--disassemble").stdout.decode(),
                         r" 4 +1 +0x5  caller  \(jit\)\n +\w+:  ret\n")

    def test_a_window_in_a_fork_has_the_names_of_its_ancestors(self):
        self.record(self.compile("generated/named.c"), "linger",
                    flags=["--checkpoint-every", "50ms"])
        start = next(str(row["id"]) for row in self.calltrace_json("info", "--json")["checkpoints"]
                     if row["thread"] == "1.1.1")
        callers = support.find_calls(self.tree("--from", start), "caller")
        self.assertEqual({callee["fn"] for call in callers for callee in support.calls_of(call)},
                         {"first"})
        self.assertEqual([row[0] for row in self.blocks("--from", start)], ["first"])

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


class PyPyLogs(support.TestCase):
    """Logs that a script writes for its own code, so that it decides when each line comes."""

    def run_script(self, steps, **options):
        self.need("/usr/bin/python3")
        self.record("/usr/bin/python3", "-S", "-c", """
import ctypes, mmap, os, time
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page[0] = page[32] = 0xc3
base = ctypes.addressof(ctypes.c_char.from_buffer(page))
log = open("pypy.log", "w", buffering=1)
def run(at): ctypes.CFUNCTYPE(None)(base + at)()
def name(n, at):
    log.write(f"Loop {n} (f;a.py:1-{n}~#4 NOP) has address {base + at:#x} to {base + at + 1:#x}\\n")
""" + steps, env=PYPY_LOG, **options)

    def stats(self, *flags):
        return self.calltrace_json("stats", "--blocks", "--json", "--only", "kind:jit", *flags)

    def test_code_that_runs_before_the_log_can_have_named_it(self):
        self.run_script("run(0); log.write('other\\n'); name(1, 0); run(0); run(0)")
        stats = self.stats("--internals")
        for table, key in ("functions", "calls"), ("blocks", "count"):
            self.assertEqual({row["fn"]: row[key] for row in stats[table]},
                             {"loop 1 in f?": 1, "loop 1 in f": 2})

    def test_traces_that_share_an_address_are_mixed(self):
        self.run_script("name(1, 0); name(2, 32); run(0); run(32); name(3, 0); run(0); run(0)")
        self.assertEqual([(row["id"], row["entered"], row.get("mixed"))
                          for row in self.stats()["pypy"]],
                         [(1, 3, True), (2, 1, None), (3, 3, True)])
        self.assertEqual(self.calltrace("stats", "--blocks").stdout.count(b"(mixed with"), 2)
        self.assertEqual([row["id"] for row in self.stats("--hide", "loop 1*")["pypy"]], [2, 3])

    def test_a_window_in_a_fork_has_the_traces_of_its_parent(self):
        self.run_script("name(1, 0)\nif os.fork(): os.wait(); log.write('other\\n'); name(2, 32)"
                        "\nelse:\n for _ in range(20): time.sleep(0.02); run(0)",
                        flags=["--checkpoint-every", "50ms"])
        start = next(str(row["id"]) for row in self.calltrace_json("info", "--json")["checkpoints"]
                     if row["thread"] == "1.1")
        first, = self.stats("--from", start)["pypy"]
        self.assertEqual(first["fn"], "loop 1 in f")
        self.assertGreater(first["entered"], 0)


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
