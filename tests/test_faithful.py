"""Programs behave as they do natively in the kernel's corners and at limits, and replay."""
import mmap
import resource
import shutil
from functools import partialmethod

import scenario_support
import support


def limited(which, value):
    """Options that start a command under a limit."""
    return {"preexec_fn": lambda: resource.setrlimit(which, (value, value))}


class Scenarios(scenario_support.TestCase):
    def check(self, name, expected=None):
        """It also prints what it does natively, and `record` has nothing to warn of."""
        program = self.compile(self.source, "-pthread")
        native = self.command(program, name).stdout
        if native == b"unsupported\n":
            self.skipTest(f"this kernel cannot do {name}")
        self.assertEqual(native, expected or native)
        for flags in [], ["--checkpoint-every", "5ms"]:
            recorded = self.record(program, name, flags=flags)
            self.assertEqual((recorded.stdout, recorded.stderr), (native, b""))
            self.assert_replays(recorded)
        self.assertEqual(self.calltrace("replay", "--verify").stdout, native)


def with_scenarios(*names):
    def add(cls):
        for name in names:
            setattr(cls, f"test_{name}", partialmethod(cls.check, name))
        return cls
    return add


@with_scenarios("fork_advice", "droppable", "split_stack", "file_behind_page",
                "private_file_changes", "private_file_changed_by_child", "private_beside_shared",
                "joined_pieces", "segment_in_pieces", "fails_midway", "lock_all",
                "large_reservations")
class Mappings(Scenarios):
    source = "faithful/mappings.c"

    def test_more_shared_mappings_than_descriptors(self):
        recorded = self.record(self.compile(self.source), "many_shared")
        self.assertEqual(self.calltrace("replay", **limited(resource.RLIMIT_NOFILE, 64)).stdout,
                         recorded.stdout)

    def test_a_change_by_an_outsider_is_warned_of(self):
        def store(file):
            with mmap.mmap(file.fileno(), 1) as view:
                view[:] = b"1"

        program = self.compile(self.source)
        for kind in "shared", "private":
            for change in (lambda file: file.write(b"1")), store:
                flag = self.write("flag", "0")
                process = self.start(support.CALLTRACE, "record", program, "outsider", kind)
                self.read_until(process.stdout.fileno(), b"mapped\n")
                with flag.open("r+b", buffering=0) as file:
                    change(file)
                self.assertRegex(process.communicate()[1].decode(),
                                 f"not recorded .*{flag}|{flag} .* not recorded")

    def test_the_loader_starts_in_the_region(self):
        for address in 0x7e9000010000, 0x7e90c0000000, 0x7e9140010000:
            with self.subTest(address=hex(address)):
                options = limited(resource.RLIMIT_STACK, 0x7ffffffff000 - address)
                recorded = self.record("sh", "-c", "/bin/echo hello | cat", **options)
                self.assertEqual(recorded.stdout, b"hello\n")
                self.assertEqual(self.command("setarch", "-R", support.CALLTRACE, "replay",
                                              **options).stdout, b"hello\n")


@with_scenarios("pipe_writes", "sends", "receives", "endless_sources", "socket_timeouts",
                "time_left")
class IgnoredSignals(Scenarios):
    source = "faithful/ignored.c"


@with_scenarios("output_by_socket", "lock_owner_killed", "lock_owner_ended_by_exec",
                "fork_with_no_descriptor")
class OtherWays(Scenarios):
    source = "faithful/ways.c"

    def test_own_memory(self):
        self.check("own_memory", b"after\nok\n")

    def test_memory_of_children(self):
        self.check("memory_of_children", b"after\nafter\nbefore\nok\n")

    def test_interrupt_return(self):
        self.check("interrupt_return")
        self.assertEqual(self.outlines("main", "interrupt_return", "landed"),
                         {"1": "main(interrupt_return(landed))"})

    def test_a_newline_in_the_path(self):
        program = self.compile(self.source, "-pthread")
        for name in "two\nlines", "two\\012lines":
            shutil.copy(program, self.folder / name)
            self.assertEqual(self.record(f"./{name}", "own_memory").stderr, b"")
            self.assertEqual(self.outlines("main", "poke"), {"1": "main(poke)"})


@with_scenarios("at_forks", "when_stopped", "into_shared_memory", "by_pwritev2",
                "when_appending", "from_half_a_buffer", "by_received_descriptor", "by_ended_thread")
class Pokes(Scenarios):
    source = "faithful/pokes.c"

    def test_at_checkpoints(self):
        self.assert_verifies(self.record(self.compile(self.source, "-pthread"), "at_checkpoints",
                                         flags=["--checkpoint-every", "1ms"]))

    def test_at_execs(self):
        recorded = self.record(self.compile(self.source, "-pthread", "-no-pie"), "at_execs")
        self.assertEqual(recorded.stdout, b"ok\n" * 9)
        self.assert_replays(recorded)

    def test_at_output(self):
        process = self.start(support.CALLTRACE, "record", "-o", "trace.dir",
                             self.compile(self.source, "-pthread"), "at_output")
        self.read_until(process.stderr.fileno(), b"written\n")
        printed = process.communicate()[0]
        self.assertEqual(printed.lstrip(b"."), b"xok\n")
        self.assertEqual(self.calltrace("replay").stdout, printed)


@with_scenarios("output_by_pidfd")
class Descriptors(Scenarios):
    source = "faithful/ways.c"

    def test_short_of_descriptors_it_says_so_or_is_right(self):
        outcomes = set()
        for limit in range(8, 44, 2):
            recorded = self.record("sh", "-c", "true | true | true | /bin/echo hello", status=None,
                                   **limited(resource.RLIMIT_NOFILE, limit))
            outcomes.add(recorded.returncode)
            if recorded.returncode:
                self.assertRegex(recorded.stderr, b"ulimit -n|Too many open files")
            else:
                self.assert_replays(recorded)
                self.assertNotIn(b'"kind":"jit"', self.calltrace("tree").stdout)
        self.assertEqual(outcomes, {0, 125})
