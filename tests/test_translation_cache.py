"""Translations on disk save time, and never change a result."""
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import support

NO_CACHE = "/dev/null"
PIPELINE = ("sh", "-c", "seq 300 | sort -r | gzip | gzip -d | tail -n 2")
HEADER_BYTES = 112

# The handler checks that a fault in saved code is reported at the program's own instruction.
FAULTS = r"""
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>
extern char faulting[];
static void handle(int number, siginfo_t *info, void *context)
{
    _exit(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (long)faulting ? 7 : 1);
}
int main(void)
{
    struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO };
    sigaction(SIGSEGV, &action, 0);
    asm volatile("nop; faulting: movl $1, 0");
}
"""


class TranslationCache(support.TestCase):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        self.env = {"CALLTRACE_CACHE_DIR": str(self.cache)}

    def saved(self):
        """Saving a unit again gives it another file."""
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns)
                for path in sorted((self.cache / "translations").iterdir())}

    def tree_bytes(self, cache=None, *flags, program=support.CALLTRACE):
        done = self.command(program, "tree", *flags,
                            env={"CALLTRACE_CACHE_DIR": str(cache or self.cache)})
        self.assertEqual(done.stderr, b"")
        return done.stdout

    def assert_same_cold_and_warm(self, *flags):
        without = self.tree_bytes(NO_CACHE, *flags)
        before = self.saved()
        self.assertEqual(self.tree_bytes(None, *flags), without, "cold")
        self.assertGreater(len(self.saved()), len(before))
        self.assertEqual(self.tree_bytes(None, *flags), without, "warm")

    def test_processes_have_one_tree_cold_warm_and_with_no_cache(self):
        self.record(*PIPELINE, env=self.env)
        self.assert_same_cold_and_warm()
        self.assert_same_cold_and_warm("--values")

    def test_python_has_one_tree_cold_warm_and_with_no_cache(self):
        self.record("/usr/bin/python3", "-S", "-c", "print(sorted(x for x in 'cab'))", env=self.env)
        self.assert_same_cold_and_warm("--format", "jsonl")

    def test_a_warm_run_translates_nothing(self):
        self.record(self.compile("calls/plt_lazy.c"), env=self.env)
        self.tree_bytes()
        before = self.saved()
        self.record(self.folder / "plt_lazy", env=self.env)
        self.tree_bytes()
        self.assertEqual(self.saved(), before)

    def test_where_the_runtime_is_entered_makes_no_difference(self):
        """In the long run, lanes run out at calls through a PLT and at calls that are copied."""
        program = self.compile(self.write("turns.c", """
            #include <stdlib.h>
            static volatile unsigned total;
            __attribute__((noipa)) static int twice(int n) { return 2 * n + 1; }
            int main(int argc, char **argv) {
                for (int i = atoi(argv[1]); i > 0; i--) total += abs(i);
                for (int i = atoi(argv[1]); i > 0; i--) total += twice(i);
            }"""), "-O1", "-fno-builtin", "-Wl,-z,now")
        self.record(program, "000200", env=self.env)
        before = self.saved()
        self.record(program, "100000", env=self.env)
        self.assertEqual(self.saved(), before)

    def test_what_programs_need_of_one_library_adds_up(self):
        self.record(*PIPELINE, env=self.env, flags=["--aslr"])
        self.tree_bytes(None, "--jobs", "1")
        self.tree_bytes(None, "--jobs", "1")
        before = self.saved()
        self.tree_bytes(None, "--jobs", "1")
        self.assertEqual(self.saved(), before)

    def test_saved_code_runs_at_another_base(self):
        for _ in range(3):
            recorded = self.record(*PIPELINE, env=self.env, flags=["--aslr"])
            self.assertEqual(recorded.stdout, self.command(*PIPELINE).stdout)
            self.assertEqual(self.tree_bytes(), self.tree_bytes(NO_CACHE))

    def test_a_fault_in_saved_code_has_the_programs_address(self):
        for flags in ["-pie"], ["-no-pie"]:
            program = self.compile(self.write("faults.c", FAULTS), *flags)
            for _ in range(2):
                self.record(program, env=self.env, flags=["--aslr"], status=7)
                self.assertEqual(self.tree_bytes(), self.tree_bytes(NO_CACHE))

    def test_a_rebuilt_program_is_translated_again(self):
        for status in 3, 4:
            source = self.write("leave.c", f"int main(void) {{ return {status}; }}\n")
            self.record(self.compile(source, "-Wl,--build-id=none"), env=self.env, status=status)

    def test_another_build_of_calltrace_has_its_own(self):
        self.record("true", env={"CALLTRACE_CACHE_DIR": NO_CACHE})
        tree = self.tree_bytes()
        ours = self.saved()
        notes = self.command("readelf", "-n", support.CALLTRACE).stdout.decode()
        build_id = bytes.fromhex(notes.split("Build ID:")[1].split()[0])
        binary = support.CALLTRACE.read_bytes()
        other = self.write("other", binary.replace(build_id, build_id[::-1]))
        other.chmod(0o755)
        self.assertEqual(self.tree_bytes(program=other), tree)
        self.assertEqual(len(self.saved()), 2 * len(ours))

    def test_damaged_files_are_replaced(self):
        def flip(at):
            return lambda old, other: (old[:at(old)] + bytes([old[at(old)] ^ 1])
                                       + old[at(old) + 1:])

        damages = {"empty": lambda old, other: b"",
                   "cut": lambda old, other: old[:len(old) // 2],
                   "longer": lambda old, other: old + b"\0",
                   "zeros": lambda old, other: bytes(len(old)),
                   "another's": lambda old, other: other,
                   "code": flip(lambda old: HEADER_BYTES + 20),
                   "last table": flip(lambda old: len(old) - 1),
                   **{f"header {at}": flip(lambda old, at=at: at)
                      for at in range(0, HEADER_BYTES, 8)}}
        self.record(self.compile("calls/plt_lazy.c"), env={"CALLTRACE_CACHE_DIR": NO_CACHE})
        tree = self.tree_bytes()
        intact = {path: path.read_bytes() for path in self.saved()}
        contents = list(intact.values())
        for name, damage in damages.items():
            with self.subTest(name):
                for (path, old), other in zip(intact.items(), contents[1:] + contents[:1]):
                    path.write_bytes(damage(old, other))
                damaged = {path: path.read_bytes() for path in intact}
                self.assertEqual(self.tree_bytes(), tree)
                for path, old in intact.items():
                    self.assertNotEqual(path.read_bytes(), damaged[path])
                    self.assertEqual(path.stat().st_size, len(old))

    def test_other_things_in_a_files_place_do_no_harm(self):
        self.record("true", env={"CALLTRACE_CACHE_DIR": NO_CACHE})
        tree = self.tree_bytes()
        for make in os.mkfifo, lambda path: os.symlink("/dev/zero", path), os.mkdir:
            for path in self.saved():
                path.unlink()
                make(path)
            self.assertEqual(self.tree_bytes(), tree)

    def test_runs_share_it_while_it_is_being_deleted(self):
        self.record(*PIPELINE, env=self.env)
        tree = self.tree_bytes(NO_CACHE)

        def use(number):
            if number % 4 == 3:
                shutil.rmtree(self.cache / "translations", ignore_errors=True)
            self.record(*PIPELINE, env=self.env, trace=f"{number}.dir")
            return self.tree_bytes()

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(set(pool.map(use, range(8))), {tree})

    def test_it_stays_within_its_bound(self):
        self.record("true", env=self.env)
        old = self.write("cache/translations/old", "")
        os.truncate(old, 2 << 30)
        self.tree_bytes()
        self.assertFalse(old.exists())

    def test_one_file_under_two_names_keeps_both(self):
        first = self.compile(self.write("first.c", "int main(void) { return 0; }\n"))
        os.link(first, self.folder / "second")
        self.record("sh", "-c", "./first; ./second; ./first", stdout=subprocess.DEVNULL)
        self.assertEqual([call["in"] for call in support.find_calls(self.tree(), "main")
                          if call["in"] != "dash"], ["first", "second", "first"])
