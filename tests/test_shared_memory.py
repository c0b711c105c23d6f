"""Recording memory that other processes, other mappings or writes to a file change."""
import mmap
import os

import scenario_support


class SharedMemory(scenario_support.TestCase):
    source = "shared/memory.c"

    def check_game(self, name, partner):
        self.scenario(name)
        played = {thread: calls for thread, calls in self.outlines("take_turn").items() if calls}
        self.assertEqual(played, dict.fromkeys(["1", partner], ",".join(["take_turn"] * 5)))

    def check_views(self, name, before, after):
        self.assertEqual(self.scenario(name), f"{ord(before)}\n{ord(after)}\nok\n")
        self.assertEqual(self.outlines(name, "show"), {"1": f"{name}(show,show)"})

    def test_anonymous(self):
        self.check_game("anonymous", "1.1")

    def test_posix(self):
        self.check_game("posix", "1.1.1")

    def test_system_v(self):
        self.check_game("system_v", "1.1.1")

    def test_one_object_mapped_twice(self):
        self.check_views("mapped_twice", "a", "b")

    def test_file_written_under_a_shared_mapping(self):
        self.check_views("file_written", "o", "n")

    def test_file_written_under_a_private_mapping(self):
        self.check_views("private_view", "o", "n")

    def test_file_truncated(self):
        self.check_views("file_truncated", "t", "\0")

    def test_file_appended(self):
        self.check_views("file_appended", "b", "c")

    def test_an_outside_process_is_named(self):
        path = self.write("common", "x" * mmap.PAGESIZE)
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0):
            recorded = self.record(self.compile(self.source), "outsider", path)
        self.assertRegex(recorded.stderr.decode(),
                         rf"shares .*/common with .* \(pid {os.getpid()}\), which is not recorded")
        self.assertEqual(self.calltrace("replay").stdout, recorded.stdout)

    def test_why_names_another_process_as_the_writer(self):
        source = self.write("cell.c", """
            #include <stdio.h>
            #include <sys/mman.h>
            #include <sys/wait.h>
            #include <unistd.h>
            int main(void) {
                char *cell = mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
                *cell = 'a';
                if (!fork()) _exit(!(*cell = 'z'));
                wait(0);
                putchar(*cell);
            }""")
        self.record(self.compile(source, "-g"))
        origins = self.calltrace_json("why", "--json", "--at", "output:z")["origins"]
        self.assertEqual([origin.get("fn") for origin in origins], ["shared memory"])
