"""A real gdb, and lldb, go forwards and backwards through traces."""
import os
import re
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import support

SOURCE = support.PROGRAMS / "debug/debugged.c"
LINES = SOURCE.read_text().splitlines()


def line(mark):
    return f"debugged.c:{next(n for n, text in enumerate(LINES, 1) if f'<{mark}>' in text)}"


def gdb_words(commands):
    return ["-batch", "-nx", *(word for command in commands for word in ("-ex", command))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class DebugCase(support.TestCase):
    def start(self, mode, *flags, **options):
        self.need("gdb")
        self.record(self.compile(SOURCE, "-g", "-pthread", *flags), mode, input=b"abc", **options)

    def debug(self, where, *commands, status=0):
        return self.calltrace("debug", "--at", where, "--", *gdb_words(commands), status=status,
                              stderr=subprocess.STDOUT).stdout.decode()

    def assert_says(self, text, *patterns):
        self.assertRegex(text, re.compile(".*".join(patterns), re.DOTALL))

    def assert_prints(self, text, *values):
        self.assertEqual(re.findall(r"^\$\d+ = (?:0x\w+ )?(.*)", text, re.MULTILINE),
                         [str(value) for value in values], text)

    def spawn(self, *words, **options):
        process = subprocess.Popen([support.CALLTRACE, "debug", *words], cwd=self.folder,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.STDOUT, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def await_line(self, process, text):
        seen = ""
        while text not in seen:
            more = process.stdout.readline()
            self.assertTrue(more, seen)
            seen += more
        return seen


class Gdb(DebugCase):
    def test_breakpoints_and_steps_go_both_ways(self):
        for flags in [], ["-static"]:
            with self.subTest(flags=flags):
                self.start("count", *flags)
                said = self.debug("start", "break add if amount % 4 == 0", "continue", "p total",
                                  "continue", "p total", "p mine", "reverse-continue", "p amount",
                                  "delete", "next", "p total", "reverse-next", "p total",
                                  "reverse-finish", "p i", "continue", "reverse-continue")
                self.assert_prints(said, 6, 28, 5, 4, 10, 6, 3)
                self.assert_says(said, "total 55", "exits here, with status 0", "No more reverse",
                                 "No more reverse", "_start")

    def test_watchpoints_are_many_and_see_the_kernel(self):
        self.start("count")
        said = self.debug("count", *(f"watch cells[{i}]" for i in range(3, 9)), "continue",
                          *["continue"] * 5, "p total", "reverse-continue", "p cells[8]", "delete",
                          "watch input", "continue", "reverse-stepi", "x/i $pc", "delete",
                          "rwatch total", "reverse-continue", "bt")
        self.assert_prints(said, 45, 0)
        self.assert_says(said, 'New value = "abc', 'Old value = "abc', "syscall", "Value = 55",
                         f"#0 [^\n]*{line('counted')}")

    def test_a_step_leaves_a_breakpoint_that_it_came_back_to(self):
        self.start("count")
        said = self.debug(line("counted"), "break add", "reverse-continue", "reverse-continue",
                          "p amount", "continue", "p amount", "delete", "watch total", "continue",
                          "reverse-continue", "p total", "stepi", "p total")
        self.assert_prints(said, 9, 10, 45, 55)

    def test_calls_and_writes_change_a_copy(self):
        self.start("count")
        said = self.debug(line("counted"), 'p greet("you")', "p halve(5)", "p add(100)", "p total",
                          "set var total = 7", "p total", "next", "p total", "continue", "p add(1)",
                          "p *(char *)0x7e9000000000")
        self.assert_prints(said, '"hello you"', 2.5, 155, 55, 7, 55, 56)
        self.assert_says(said, "changes are dropped", "total 55", "Cannot access memory")

    def test_threads_have_their_own_variables_and_steps(self):
        self.start("threads")
        said = self.debug(line("work"), "p mine", "p own_number()", "thread 1", "p mine",
                          "p own_number()", "thread apply all p $_thread", "reverse-stepi",
                          "p $_thread", "break add", "continue", "p amount", "continue", "p amount",
                          "reverse-continue", "p amount", "thread 1", "stepi", "p $_thread")
        self.assert_prints(said, 70, 70, 6, 6, 2, 1, 1, 70, 1, 70, 1)

    def test_a_thread_steps_back_no_further_than_its_start(self):
        self.start("threads")
        said = self.debug("work", "reverse-stepi 300", "p $_thread", "break work", "continue",
                          "p (long)number")
        self.assert_prints(said, 2, 70)
        self.assertIn("No more reverse", said)

    def test_a_step_over_a_call_outlasts_other_threads(self):
        self.start("threads")
        said = self.debug(line("create"), *["next"] * 3, "p total", *["reverse-next"] * 3,
                          "p total", "bt")
        self.assert_prints(said, 70, 0)
        self.assert_says(said, f"#0 [^\n]*{line('create')}")

    def test_signals_stop_it_where_they_came(self):
        self.start("signals", status=128 + signal.SIGSEGV)
        said = self.debug("start", "continue", "bt", "stepi", "bt", "continue", "p add(3)",
                          "monitor why", "continue", "watch handled", "reverse-continue")
        self.assert_says(said, "SIGUSR1", line("raise"), "#0 +on_signal", "signal handler called",
                         "SIGSEGV", line("crash"), r"\$1 = 3", "the bad pointer",
                         "killed by SIGSEGV", "Old value = 10", "on_signal")

    def test_libraries_come_and_go_after_their_files_have(self):
        plugin = self.compile("debug/plugin.c", "-g", "-shared", "-fPIC", output="libplugin.so")
        self.start("libraries")
        plugin.unlink()
        (self.folder / "debugged").unlink()
        said = self.debug("start", "set auto-load safe-path /", "set breakpoint pending on",
                          "break plugin.c:12", f"break {line('unloaded')}", "continue", "p plugged",
                          "continue", "p plugged", "continue", "reverse-continue", "p round",
                          "reverse-continue", "p plugged")
        self.assert_prints(said, 101, 102, 2, 101)
        self.assertNotIn("the script ran", said)

    def test_goto_reaches_any_process_and_exec_is_followed(self):
        self.compile(SOURCE, "-g", "-no-pie", output="other")
        self.start("processes")
        said = self.debug("processes", "break add", "continue", "p amount", "monitor goto add#1",
                          "p amount", "monitor goto add#4", "p amount", "monitor when", "continue",
                          "p amount", "monitor stack --values", "monitor goto add#99", "p amount")
        self.assert_prints(said, 1, 40, 3, 4, 4)
        self.assert_says(said, "executing new program", "amount = 4", "only 11 times")
        self.assert_prints(self.debug(re.search(r"^@\S+", said, re.MULTILINE)[0], "p amount"), 3)

    def test_vector_and_x87_registers(self):
        if " avx " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("this processor has no AVX")
        self.start("vectors")
        self.assert_prints(self.debug(line("loaded"), "p $ymm9.v4_int64", "p $st0", "p $ftag"),
                           "{11, 22, 33, 44}", 1, 0x3fff)

    def test_ctrl_c_ends_a_call_that_never_returns(self):
        self.start("count")
        process = self.spawn("--at", "count", "--", *gdb_words(["call forever()", "bt"]),
                             start_new_session=True)
        self.await_line(process, "looping")
        os.killpg(process.pid, signal.SIGINT)
        self.assert_says(process.stdout.read(), "SIGINT", "forever", "function called from gdb")
        self.assertEqual(process.wait(), 0)

    def test_nothing_is_left_whichever_is_killed(self):
        self.start("count")
        temporary = self.write("temporary/kept", "").parent
        for victim in "gdb", "calltrace":
            process = self.spawn("--at", "count", "--", "-nx", "-ex", r"echo ready\n",
                                 env={**os.environ, "TMPDIR": str(temporary)})
            self.await_line(process, "ready")
            started = children(process.pid)
            gdb, = (pid for pid in started if Path(f"/proc/{pid}/comm").read_text() == "gdb\n")
            os.kill(gdb if victim == "gdb" else process.pid, signal.SIGKILL)
            self.assertEqual(process.wait(), 2 if victim == "gdb" else -signal.SIGKILL)
            while any(map(is_running, started)):
                time.sleep(0.01)
            self.assertEqual(os.listdir(temporary), ["kept"])

    def test_bad_input_is_refused(self):
        self.start("count")
        for words, env, message in [
                (["--at", "absent"], {}, "never called"), ([], {"PATH": "/absent"}, "no gdb"),
                (["--listen", "debugged"], {}, "exists already"),
                (["--listen", "70000"], {}, "no port"),
                (["--listen", "s", "--", "-nx"], {}, "takes no arguments"),
                (["--", "--no-such-option"], {}, "before it connected")]:
            refused = self.calltrace("debug", *words, env=env, status=2)
            self.assertIn(message, refused.stderr.decode())

    def test_a_trace_that_is_cut_ends_early_and_is_partial(self):
        self.need("gdb")
        self.record_with_checkpoints(self.compile(SOURCE, "-g"), "spin")
        self.assertIn("exits here", self.debug("end", "continue"))
        last = max((self.folder / "trace.dir/streams").iterdir(), key=lambda path: int(path.name))
        last.write_bytes(last.read_bytes()[:10])
        self.assert_says(self.debug("spin", "continue", "bt", status=1), "is partial",
                         "no more of this process", "spin")


class Listening(DebugCase):
    def listen(self, address, where):
        server = self.spawn("--at", where, "--listen", address)
        return server, self.await_line(server, "listening on").split()[-1]

    def connect(self, where):
        server, path = self.listen(self.folder / "socket", where)
        self.assertEqual(stat.S_IMODE(os.stat(path).st_mode), 0o600)
        self.client = socket.socket(socket.AF_UNIX)
        self.addCleanup(self.client.close)
        self.client.connect(path)
        return server

    def ask(self, body, then=b""):
        self.client.sendall(b"$%s#%02x%s" % (body, sum(body) % 256, then))
        received = b""
        while not (reply := re.search(rb"\$(?!O[0-9a-f])([^#]*)#..", received)):
            more = self.client.recv(4096)
            self.assertTrue(more)
            received += more
        return reply[1]

    def test_malformed_packets_get_errors(self):
        self.start("count")
        server = self.connect("count")
        self.client.sendall(b"$g#00")
        self.assertEqual(self.client.recv(1), b"-")
        for body in (b"m", b"m1", b"m11111111111111111,1", b"M0,2:00", b"X0,1:}", b"pffff", b"G00",
                     b"P0=00", b"Hg77", b"vCont;x", b"vCont;s:77",
                     b"Z2,ffffffffffffffff,8", b"qRcmd,7",
                     b"M7e9000000000,1:00", b"mffffffffffffffff,ffffffffffffffff"):
            self.assertRegex(self.ask(body), b"^E..$", body)
        outside = os.fsencode(self.write("outside", "text")).hex().encode()
        self.assertEqual(self.ask(b"vFile:open:%s,0,0" % outside), b"F-1,2")
        self.assertEqual(self.ask(b"vFile:pread:9,1,0"), b"F-1,9")
        self.assertEqual(self.ask(b"unheard of"), b"")
        self.client.close()
        self.assertEqual(server.wait(), 0)
        self.assertFalse((self.folder / "socket").exists())

    def test_ctrl_c_interrupts_both_directions(self):
        self.start("spin")
        self.connect("spin")
        self.assertRegex(self.ask(b"c", then=b"\x03"), b"^T02")
        self.assertIn(b"replaylog:end", self.ask(b"c"))
        self.assertEqual(self.ask(b"Z2,1000,8"), b"OK")
        self.assertRegex(self.ask(b"bc", then=b"\x03"), b"^T02")

    def test_a_signal_removes_the_socket(self):
        self.start("count")
        server, path = self.listen(self.folder / "socket", "start")
        server.terminate()
        self.assertEqual(server.wait(), -signal.SIGTERM)
        self.assertFalse(os.path.exists(path))

    def test_gdb_on_a_port(self):
        self.start("count")
        server, address = self.listen("0", "add#5")
        said = self.command("gdb", *gdb_words([
            f"target remote {address}", "p amount", "monitor goto add#2", "continue", "p amount",
            "p add(9)", "monitor drop", "p total"])).stdout.decode()
        self.assert_prints(said, 5, 2, 10, 1)
        self.assertEqual(server.wait(), 0)

    def test_lldb(self):
        self.need("lldb")
        self.start("threads")
        server, path = self.listen(self.folder / "socket", "threads")
        commands = [f"process connect -p gdb-remote unix-connect://{path}", "b work", "continue",
                    "next", "watchpoint set variable total", "continue", "bt", "process detach"]
        words = [word for command in commands for word in ("-o", command)]
        said = self.command("lldb", "--batch", "--no-lldbinit", "--script-language", "none",
                            "debugged", *words).stdout.decode()
        self.assert_says(said, "stop reason = breakpoint", line("work"), "new value: 70",
                         r"add\(amount=70\)")
        self.assertEqual(server.wait(), 0)
