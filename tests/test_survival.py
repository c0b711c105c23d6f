"""A trace outlives a killed recorder, a full disk and a move, and damage never passes unseen."""
import json
import os
import select
import shutil
import signal
import time
from pathlib import Path

import checkpoint_support
import support
from scenario_support import PATIENCE
from test_replay_checks import STREAM_SOURCES

NOBODY = 65534


class Interrupted(checkpoint_support.TestCase):
    def assert_partial(self, printed):
        replayed = self.calltrace("replay", status=1)
        self.assertIn(b"partial", replayed.stderr)
        self.assertTrue(replayed.stdout.startswith(b"round 0"))
        self.assertTrue(printed.startswith(replayed.stdout))
        self.assertEqual(self.calltrace("replay", "--verify", status=1).stdout, replayed.stdout)
        tree = self.tree(status=1)
        self.assertFalse(tree["complete"])
        self.assertGreaterEqual(support.count_calls(tree)["play"], replayed.stdout.count(b"\n"))
        self.assertFalse(self.info(status=1)["complete"])

    def checkpoints_so_far(self):
        listed = self.calltrace("info", "--json", status=None).stdout
        return len(json.loads(listed)["checkpoints"]) if listed else 0

    def start_endless(self):
        """The recorder and a pidfd of the program, once the trace has output and checkpoints."""
        recorder = self.start(support.CALLTRACE, "record", *support.CHECKPOINTS, self.program(),
                              "1", "present", "never")
        self.printed = self.read_until(recorder.stdout.fileno(), b"round 1")
        wanted = self.checkpoints_so_far() + 2
        while self.checkpoints_so_far() < wanted or not self.calltrace("replay", status=1).stdout:
            time.sleep(0.05)
        pid, = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        program = os.pidfd_open(int(pid))
        self.addCleanup(os.close, program)
        return recorder, program

    def test_the_recorder_is_killed(self):
        recorder, program = self.start_endless()
        recorder.kill()
        self.assertTrue(select.select([program], [], [], PATIENCE)[0], "the program lives on")
        self.assert_partial(self.printed + recorder.communicate()[0])

    def test_the_program_is_killed(self):
        recorder, program = self.start_endless()
        signal.pidfd_send_signal(program, signal.SIGKILL)
        self.assert_partial(self.printed + recorder.communicate()[0])
        self.assertEqual(recorder.returncode, 128 + signal.SIGKILL)
        self.assertEqual(self.info(status=1)["exit"], {"signal": "SIGKILL"})

    def test_the_disk_is_full(self):
        """The output is a pipe, which ends only when no recorded process is left."""
        self.need("unshare")
        (self.folder / "small").mkdir()
        mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        if self.command(*mount, "mount -t tmpfs none small", status=None).returncode:
            self.skipTest("cannot mount a tmpfs")
        recorded = self.command(
            *mount, 'mount -t tmpfs -o size=3m none small; "$@"; s=$?; cp -r small/* .; exit $s',
            "sh", support.CALLTRACE, "record", "-o", "small/trace.dir", *support.CHECKPOINTS,
            self.program("-static"), "120", status=125)
        self.assertIn(b"No space left", recorded.stderr)
        self.assertIn(b"round 119:", recorded.stdout)
        self.assert_partial(recorded.stdout)


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 0x10]) + data[middle + 1:]


class Damaged(checkpoint_support.TestCase):
    COMMANDS = ("tree", "tree --from 2", "replay --verify")

    def check_answer(self, command, right, path):
        answer = self.calltrace(*command.split(), status=None)
        self.assertIn(answer.returncode, (0, 1, 2), answer.stderr)
        if answer.returncode == 0:
            self.assertEqual(answer.stdout, right)
            return
        self.assertIn(str(path.relative_to(self.folder / "trace.dir")), answer.stderr.decode())
        if answer.returncode == 1 and command.startswith("tree"):
            tree = json.loads(answer.stdout)
            self.assertFalse(tree["complete"])
            self.assertLessEqual(support.count_calls(tree), support.count_calls(json.loads(right)))

    def test_each_file_changed_cut_or_missing(self):
        self.record_stretches("-static")
        right = {command: self.calltrace(*command.split()).stdout for command in self.COMMANDS}
        for path in [path for path in self.folder.glob("trace.dir/**/[!.]*") if path.is_file()]:
            data = path.read_bytes()
            for how, damaged in {"changed": flipped(data), "cut": data[:len(data) // 2],
                                 "missing": None}.items():
                path.unlink()  # a stored file is also a link in the cache
                if damaged is not None:
                    path.write_bytes(damaged)
                with self.subTest(file=path.name, how=how):
                    self.assertIn(self.calltrace("info", status=None).returncode, (1, 2))
                    for command in self.COMMANDS:
                        self.check_answer(command, right[command], path)
            path.write_bytes(data)

    def test_a_newer_format_is_refused_by_name(self):
        self.record("true")
        path = self.folder / "trace.dir/manifest.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), "calltrace_trace": 99}))
        for command in ("info", "replay", "tree", "stats"):
            refused = self.calltrace(command, status=2)
            self.assertIn(b"trace.dir has trace format 99", refused.stderr)


class Forged(checkpoint_support.TestCase):
    def setUp(self):
        super().setUp()
        self.compile("forge.c", f"-I{support.ROOT}",
                     *(support.ROOT / name for name in STREAM_SOURCES), "-lzstd", "-lxxhash",
                     "-ljson-c")
        self.recorded = self.record_stretches("-static")

    def forge(self, what, streams):
        """Makes a trace named `what`, in which some of these streams are changed."""
        shutil.copytree(self.folder / "trace.dir", self.folder / what)
        statuses = set()
        for stream in map(str, streams):
            (self.folder / what / "streams" / stream).unlink()
            statuses.add(self.command("./forge", "trace.dir", what, stream, what,
                                      status=None).returncode)
        self.assertEqual(statuses - {1}, {0})

    def test_verify_catches_a_changed_page(self):
        self.forge("page", [point["image"] + 1 for point in self.info()["checkpoints"][1:]])
        self.assert_replays(self.recorded, trace="page")
        self.assertRegex(self.calltrace("replay", "--verify", "page", status=2).stderr.decode(),
                         r"the page at 0x\w+ is not as checkpoint \d+ has it")

    def test_a_forbidden_call_is_refused(self):
        for what, status, complaint in (("call", 1, r"streams/\d+ is damaged"),
                                        ("advice", 2, "did what it may not")):
            with self.subTest(what):
                self.forge(what, [0, *(point["image"] + 2
                                       for point in self.info()["checkpoints"][1:])])
                refused = self.calltrace("replay", what, status=status)
                self.assertRegex(refused.stderr.decode(), complaint)
                self.assertEqual(refused.stdout, b"")


class Travelling(checkpoint_support.TestCase):
    def setUp(self):
        """Leaves a trace that went through tar, with its program and library gone."""
        super().setUp()
        library = self.compile(self.write("made/greet.c", (
            '#include <stdio.h>\n__attribute__((constructor)) void greet(void) { puts("hi"); }')),
            "-shared", "-fPIC", output="made/libgreet.so")
        self.recorded = self.record_stretches("-Wl,--no-as-needed", library)
        self.before = self.tree()
        self.assertEqual(support.count_calls(self.before)["greet"], 1)
        self.command("sh", "-ec", "mv trace.dir moved; tar cf packed.tar moved; "
                     "rm -r moved made stretches; mkdir far; tar xf packed.tar -C far")

    def check(self, calltrace, **options):
        self.assertEqual(self.command(calltrace, "replay", "--verify", "far/moved",
                                      **options).stdout, self.recorded.stdout)
        tree = json.loads(self.command(calltrace, "tree", "far/moved", **options).stdout)
        self.assertEqual(tree, self.before)

    def test_moved_and_without_its_libraries(self):
        self.check(support.CALLTRACE, env={"CALLTRACE_CACHE_DIR": "/dev/null"})

    def test_read_by_another_user(self):
        if os.geteuid():
            self.skipTest("only root can be another user")
        shutil.copy(support.CALLTRACE, self.folder / "calltrace")
        calltrace = "./calltrace"  # the folders above may be closed to others
        stranger = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": {"TMPDIR": "/tmp"}}
        self.folder.chmod(0o755)
        refused = self.command(calltrace, "replay", "far/moved", status=2, **stranger)
        self.assertIn(b"far/moved: Permission denied", refused.stderr)
        (self.folder / "far/moved").chmod(0o755)
        self.check(calltrace, **stranger)
