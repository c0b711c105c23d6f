"""Where tracing is forbidden, the message says by what, and what to change."""
import errno
import os
import shutil

import support


class Forbidden(support.TestCase):
    def setUp(self):
        super().setUp()
        self.wrapper = self.compile("forbid.c")
        self.recorded = self.record("echo", "first")

    def forbid(self, call, answer=errno.EPERM):
        return [self.wrapper, call, str(answer)]

    def assert_explains(self, wrapper, pattern, program=support.CALLTRACE):
        """Each way of starting a tracee fails with the pattern, and the old trace is kept."""
        before = sorted(os.listdir(self.folder))
        for words, status in ((["record", "echo", "second"], 125), (["replay"], 2),
                              (["replay", "--verify", "--jobs", "2"], 2), (["tree"], 2)):
            with self.subTest(wrapper=wrapper, words=words):
                failed = self.command(*wrapper, program, *words, status=status)
                self.assertRegex(failed.stderr.decode(),
                                 f"(?m)^calltrace: cannot trace: {pattern}")
                self.assertEqual(failed.stdout, b"")
        self.assertEqual(sorted(os.listdir(self.folder)), before)
        self.assert_replays(self.recorded)

    def test_a_filter_that_refuses_or_kills(self):
        for call in ("ptrace", "process_vm_readv", "process_vm_writev", "seccomp"):
            for answer, how in ((errno.EPERM, "Operation not permitted"),
                                (errno.ENOSYS, "Function not implemented"),
                                ("kill", "it kills the caller")):
                self.assert_explains(self.forbid(call, answer),
                                     rf"a seccomp filter forbids the {call} system call "
                                     rf"\({how}\).*seccomp profile.*SystemCallFilter")

    def test_a_filter_that_forbids_something_else_is_no_obstacle(self):
        for words in (["record", "echo", "second"], ["replay"]):
            ran = self.command(*self.forbid("reboot", "kill"), support.CALLTRACE, *words)
            self.assertEqual((ran.stdout, ran.stderr), (b"second\n", b""))

    def test_without_personality_it_warns_and_goes_on(self):
        calltrace = [*self.forbid("personality"), support.CALLTRACE]
        recorded = self.command(*calltrace, "record", "echo", "second")
        self.assertRegex(recorded.stderr, b"randomisation stays on.* personality .*--aslr")
        self.assertEqual(self.command(*calltrace, "replay").stdout, b"second\n")
        self.assertEqual(self.command(*calltrace, "record", "--aslr", "true").stderr, b"")

    def in_namespace(self, script):
        """A wrapper that runs the script with private mounts, and then a refused command."""
        self.need("unshare", "mount")
        wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-ec",
                   f'mount -t tmpfs none /proc/sys/kernel; {script}; exec "$@"', "sh"]
        if self.command(*wrapper, "true", status=None).returncode:
            self.skipTest("user namespaces are not allowed")
        return wrapper

    def with_yama(self, scope):
        """Only the file that tells the scope is imitated; a filter does the refusing."""
        return self.in_namespace(f"mkdir /proc/sys/kernel/yama; "
                                 f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope")

    def test_yama(self):
        for scope, pattern in ((2, "is 2.*sudo sysctl kernel.yama.ptrace_scope=1"),
                               (3, "is 3.*/etc/sysctl.d, and reboot")):
            self.assert_explains(self.with_yama(scope) + self.forbid("attach"),
                                 f"kernel.yama.ptrace_scope {pattern}")

    def test_yama_is_not_blamed_for_another_policy(self):
        self.assert_explains(self.with_yama(1) + self.forbid("attach", errno.EACCES),
                             r"ptrace failed \(Permission denied\).*AppArmor.*SELinux")

    def test_a_kernel_without_ptrace(self):
        self.assert_explains(self.forbid("attach", errno.ENOSYS), "this kernel or emulator has no")

    def test_an_unreadable_calltrace(self):
        self.need("setpriv")
        copy = self.folder / "calltrace"
        shutil.copy(support.CALLTRACE, copy)
        copy.chmod(0o111)
        powerless = ["setpriv", "--bounding-set=-all", "env"] if os.geteuid() == 0 else []
        self.assert_explains(powerless, "calltrace's own file .*mode 755", program=copy)

    def test_under_another_tracer(self):
        self.need("strace")
        self.assert_explains(["strace", "-f", "-o", os.devnull],
                             r"process \d+ \(strace\) already traces calltrace.*outside it")

    def test_under_calltrace(self):
        failed = self.record(support.CALLTRACE, "record", "-o", "inner.dir", "true", status=125)
        self.assertRegex(failed.stderr, rb"\(calltrace\) already traces calltrace")
