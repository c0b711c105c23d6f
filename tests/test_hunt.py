"""calltrace hunt, and the deadlines of record that it relies on."""
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from support import CALLTRACE, TestCase

# It fails in the runs whose numbers are its arguments, whatever the seed and the schedule.
COUNTING = 'echo >> count; n=$(wc -l < count); for bad; do [ "$n" != "$bad" ] || exit 3; done'
# It ignores SIGTERM, as does a daemon that it starts. Both leave their pids.
STUBBORN = ("trap '' TERM INT; echo $$ >> pids; (setsid sleep 100 & echo $! >> pids); "
            "touch started")
COIN = """
#include <stdio.h>
#include <sys/random.h>
int main(int argc, char **argv)
{
    unsigned char side;
    getrandom(&side, 1, 0);
    fputs(side & 1 ? "it is\\nheads" : "not heads\\n", argc > 1 ? stderr : stdout);
    return 0;
}
"""


class Hunts(TestCase):
    def hunt(self, *words, **options):
        """Gives the report, and what was said on standard error."""
        finished = self.calltrace("hunt", "--seed", "1", *words, **options)
        return finished.stdout.decode(), finished.stderr.decode()

    def kept(self, folder="hunt.dir"):
        return sorted(set(os.listdir(self.folder / folder)) - {".hunt"})

    def exit_of(self, trace):
        """It also checks that the trace is whole."""
        return self.calltrace_json("info", "--json", trace)["exit"]

    def assert_no_process_is_left(self):
        pids = (self.folder / "pids").read_text().split()
        self.assertGreaterEqual(len(pids), 2)
        for pid in pids:
            try:
                state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
            except FileNotFoundError:
                continue
            self.assertEqual(state, "Z", pid)


class Pairs(Hunts):
    def test_it_keeps_one_run_of_each_kind_and_prints_their_diff(self):
        report, said = self.hunt("sh", "-c", COUNTING, "sh", "3")
        self.assertEqual(self.kept(), ["bad", "good"])
        self.assertEqual(self.exit_of("hunt.dir/good"), {"status": 0})
        self.assertEqual(self.exit_of("hunt.dir/bad"), {"status": 3})
        self.assertIn("run 3 failed: it exited with 3", said)
        self.assertIn("4 runs: 3 passed, 1 exited with 3", said)
        self.assertIn("with the same seed", said)
        self.assertEqual(report, self.calltrace("diff", "hunt.dir/good", "hunt.dir/bad",
                                                status=None).stdout.decode())

    def test_where_the_seed_decides_the_printed_command_fails_again(self):
        coin = self.compile(self.write("coin.c", COIN), "-g")
        for arguments, stream in ([], "stdout"), (["to errors"], "stderr"):
            report, said = self.hunt("--fail-on", "^hea(d|t)s$", "--jobs", "3", coin, *arguments)
            self.assertEqual(self.kept(), ["bad", "good"])
            self.assertRegex(report, "[Cc]ause: random bytes")
            self.assertIn("differ only in the seed", said)
            command = shlex.split(re.search("recorded by: calltrace (.*)", said)[1])
            for words in command, ["replay", "hunt.dir/bad"]:
                self.assertEqual(getattr(self.calltrace(*words), stream), b"it is\nheads")

    def test_the_hash_seed_is_named(self):
        self.write("pick.py", 'first = next(iter({"north", "south"}))\nassert first == "north"\n')
        report, _ = self.hunt(sys.executable, "-S", "pick.py", env={"PYTHONHASHSEED": "random"})
        self.assertRegex(report, "Cause: .*hash seed")

    def test_a_run_that_hangs_is_whole_and_leaves_no_process(self):
        script = f"[ -e started ] && exit; {STUBBORN}; sleep 100"
        report, said = self.hunt("--timeout", "2s", "sh", "-c", script)
        self.assertIn("run 1 failed: it outlasted 2s", said)
        self.assertRegex(report, "B: .* hung")
        self.calltrace("replay", "--verify", "hunt.dir/bad")
        self.assert_no_process_is_left()


class NoPairs(Hunts):
    def test_it_says_how_the_runs_ended(self):
        script = 'echo >> count; [ "$(wc -l < count)" = 2 ] && kill -SEGV $$; exit 125'
        report, said = self.hunt("--runs", "3", "sh", "-c", script, status=1)
        self.assertEqual(report, "")
        self.assertIn("3 runs: 2 exited with 125, 1 died of SIGSEGV", said)
        self.assertEqual(self.kept(), ["bad"])

    def test_runs_look_alike_and_have_no_input(self):
        script = 'echo "$(pwd; env; cd /proc/self/fd; echo *; cat)" | cksum >> seen'
        self.hunt("--runs", "4", "--jobs", "2", "sh", "-c", script, input=b"for one", status=1)
        seen = (self.folder / "seen").read_text().splitlines()
        self.assertEqual(seen, [seen[0]] * 4)

    def test_much_output_is_neither_shown_nor_stored(self):
        report, said = self.hunt("--runs", "1", "--fail-on", "x", "head", "-c", "3M", "/dev/zero",
                                 status=1)
        self.assertLess(len(report + said), 200)
        self.assertEqual(self.kept(), ["good"])

    def test_a_daemon_does_not_fail_a_run_or_outlive_it(self):
        _, said = self.hunt("--runs", "1", "sh", "-c", STUBBORN, status=1)
        self.assertIn("1 run: 1 passed", said)
        self.assertEqual(self.exit_of("hunt.dir/good"), {"status": 0})
        self.assert_no_process_is_left()

    def test_an_interruption_keeps_what_was_found(self):
        script = f"[ -e pids ] || {{ touch pids; exit 1; }}; {STUBBORN}; sleep 100"
        with subprocess.Popen([CALLTRACE, "hunt", "sh", "-c", script], cwd=self.folder,
                              stderr=subprocess.PIPE) as hunt:
            while not (self.folder / "started").exists() and hunt.poll() is None:
                time.sleep(0.01)
            _, refusal = self.hunt("true", status=2)
            hunt.terminate()
            said = hunt.communicate()[1].decode()
        self.assertIn("another calltrace is still using hunt.dir", refusal)
        self.assertEqual(hunt.returncode, -signal.SIGTERM)
        self.assertIn("stopped after 1 run: 1 exited with 1", said)
        self.assertEqual(self.kept(), ["bad"])
        self.assert_no_process_is_left()


class Trouble(Hunts):
    def test_bad_input_leaves_no_folder(self):
        for words, message in ((["./absent"], "cannot run ./absent"),
                               (["--fail-on", "(", "true"], "needs a regular expression"),
                               (["--runs", "0", "true"], "needs at least 1"),
                               (["--timeout", "soon", "true"], "needs a time"),
                               (["-o", "no/such", "true"], "cannot make no/such")):
            self.assertIn(message, self.hunt(*words, status=2)[1])
            self.assertEqual(os.listdir(self.folder), [])

    def test_it_replaces_only_an_earlier_hunt(self):
        (self.folder / "own").mkdir()
        self.record("true", trace="own/good")
        self.assertIn("neither a hunt nor empty", self.hunt("-o", "own", "true", status=2)[1])
        self.assertEqual(os.listdir(self.folder / "own"), ["good"])
        self.hunt("--runs", "1", "false", status=1)
        self.hunt("./absent", status=2)
        for name in "hunt.dir/notes", "hunt.dir/bad/notes":
            notes = self.write(name, "mine")
            self.assertIn(f"{name} is no part of", self.hunt("true", status=2)[1])
            notes.unlink()
        self.assertEqual(self.exit_of("hunt.dir/bad"), {"status": 1})
        self.hunt("--runs", "1", "true", status=1)
        self.assertEqual(self.kept(), ["good"])


class Deadlines(Hunts):
    def test_a_timeout_has_a_status_of_its_own(self):
        self.record("sh", "-c", "while :; do :; done", flags=["--timeout", "100ms"], status=124)
        self.assertEqual(self.exit_of("trace.dir"), {"signal": "SIGKILL"})
        self.calltrace("replay", "--verify")
        self.record("sh", "-c", "exit 3", flags=["--timeout", "1h"], status=3)
