"""Processes that replay side by side give the same bytes as one by one."""
import os
import select
import signal
import subprocess
from pathlib import Path

import support

# Forks that work for long and map files, beside a parent that goes on doing so.
FORKS = """
import os
def work(number):
    __import__(["math", "zlib", "_json", "_decimal"][number % 4])
    os.write(1, b"%d\\n" % sum(len(str(i)) for i in range(2000 * number)))
for number in range(1, 7):
    if not os.fork():
        if number % 2 and not os.fork():
            work(number + 1)
            os.execv("/bin/echo", ["echo", "last"])
        work(number)
        os._exit(0)
work(3)
while True:
    try:
        os.wait()
    except ChildProcessError:
        break
"""

# The grandchild writes more than a pipe holds, so its replay waits for the reader.
NESTED = """
import os
if os.fork() or os.fork():
    os.wait()
else:
    os.write(1, bytes(4 << 20))
"""


class ParallelReplay(support.TestCase):
    def assert_same_with_any_jobs(self, recorded):
        for words in (["tree"], ["tree", "--max-nodes", "300"], ["tree", "--format", "folded"],
                      ["stats", "--json"]):
            alone = self.calltrace(*words, "--jobs", "1").stdout
            for jobs in "2", "7":
                self.assertTrue(self.calltrace(*words, "--jobs", jobs).stdout == alone,
                                f"{words} differs with {jobs} jobs")
        self.assert_replays(recorded)
        self.assertEqual(self.calltrace("replay", "--jobs", "1").stdout, recorded.stdout)

    def test_programs(self):
        script = "for n in 1 2 3 4; do seq ${n}00 | sort -r | gzip | md5sum & done; ls /; wait"
        self.assert_same_with_any_jobs(self.record("sh", "-c", script))

    def test_forks(self):
        self.assert_same_with_any_jobs(self.record("/usr/bin/python3", "-S", "-c", FORKS))

    def test_a_parent_that_is_killed_while_it_waits_for_a_core_ends_the_replay(self):
        self.record("/usr/bin/python3", "-S", "-c", NESTED)
        with subprocess.Popen([support.CALLTRACE, "replay", "--jobs", "1"], cwd=self.folder,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as replay:
            try:
                replay.stdout.read(1)
                children = Path(f"/proc/{replay.pid}/task/{replay.pid}/children")
                if not children.exists():
                    self.skipTest("this kernel does not list a process's children")
                _, parent, _ = map(int, children.read_text().split())
                os.kill(parent, signal.SIGKILL)
                with os.fdopen(os.pidfd_open(parent)) as ending:
                    select.select([ending], [], [])
                _, errors = replay.communicate(timeout=self.time_limit // 4)
            finally:
                replay.kill()
        self.assertEqual(replay.returncode, 2)
        self.assertIn(b"the replayed process was killed", errors)

    def test_jobs_has_to_be_a_positive_number(self):
        for command in "tree", "stats", "replay":
            for jobs in "0", "many":
                refused = self.calltrace(command, "--jobs", jobs, status=2)
                self.assertIn(b"--jobs", refused.stderr)
