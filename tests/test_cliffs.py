"""Programs that need the recorder's fast paths: they do the same with each off, and replay."""
import support


class BothWays(support.TestCase):
    fast_path: str

    def record_both_ways(self, *argv):
        """Gives the two recordings, which are in the traces "fast" and "plain"."""
        runs = []
        for trace, plain in ("fast", ""), ("plain", self.fast_path):
            runs.append(self.record(*argv, trace=trace, env={"CALLTRACE_PLAIN": plain}))
            self.assertEqual(runs[-1].stderr, b"")
            self.assert_replays(runs[-1], trace)
        return runs

    def assert_as_native(self, *argv):
        native = self.command(*argv).stdout
        self.assertTrue(native)
        self.assertEqual([run.stdout for run in self.record_both_ways(*argv)], [native] * 2)

    def record_bytes(self, trace):
        return self.calltrace_json("info", "--json", trace)["bytes"]["records"]


class HandOver(BothWays):
    fast_path = "hand-over"

    def test_threads_that_spin_and_block(self):
        self.assert_as_native(self.compile("cliffs/relay.c", "-O2", "-pthread", "-lm"), "5")
        fast, plain = (support.count_calls(self.tree(trace=trace)) for trace in ("fast", "plain"))
        self.assertEqual((fast["step"], plain["step"]), (315, 315))

    def test_a_queue_whose_first_waiters_are_killed(self):
        source = self.write("killed.c", """
            #include <signal.h>
            #include <stdio.h>
            #include <sys/mman.h>
            #include <sys/wait.h>
            #include <unistd.h>
            int main(void) {
                volatile long *counts = mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
                pid_t children[6];
                for (int i = 0; i < 6; i++)
                    if (!(children[i] = fork())) for (;;) counts[i]++;
                for (int i = 0; i < 6; i++) {
                    for (long seen = counts[5]; counts[5] == seen;) continue;
                    kill(children[i], i % 2 ? SIGKILL : SIGSTOP);
                }
                for (int i = 0; i < 6; i++) kill(children[i], SIGKILL), wait(0);
                puts("done");
            }""")
        self.assertEqual(self.record(self.compile(source)).stdout, b"done\n")


class Clocks(BothWays):
    fast_path = "clocks"

    def test_the_tree_is_the_same_and_the_log_smaller(self):
        self.record_both_ways(self.compile("cliffs/clocks.c", "-O1"))
        fast, plain = (support.count_calls(self.tree(trace=trace)) for trace in ("fast", "plain"))
        names = "nanoseconds", "clock_gettime", "gettimeofday", "time"
        self.assertEqual(fast["nanoseconds"], 20009)
        self.assertEqual(*([counts[name] for name in names] for counts in (fast, plain)))
        self.assertLess(self.record_bytes("fast") * 5, self.record_bytes("plain"))

    def test_a_process_that_is_killed_among_its_readings(self):
        source = self.write("reading.c", """
            #include <time.h>
            #include <unistd.h>
            int main(void) {
                struct timespec now;
                for (long i = 0;; i++)
                    if (clock_gettime(CLOCK_MONOTONIC, &now) || i == 100) write(1, "on\\n", 3);
            }""")
        recorded = self.record(self.compile(source), flags=["--timeout", "1s"], status=124)
        self.assert_replays(recorded)

    def test_why_leads_to_the_clock(self):
        source = self.write("late.c", """
            #include <stdio.h>
            #include <time.h>
            int main(void) {
                struct timespec now;
                for (int i = 0; i < 50; i++) clock_gettime(CLOCK_REALTIME, &now);
                printf("%ld\\n", now.tv_nsec);
            }""")
        printed = self.record(self.compile(source, "-g")).stdout.decode().strip()
        origins = self.calltrace_json("why", "--json", "--at", f"output:{printed}")["origins"]
        self.assertIn("clock", [origin["kind"] for origin in origins])


class Pages(BothWays):
    fast_path = "pages"

    def check_kind(self, kind):
        self.assert_as_native(self.compile("cliffs/large_memory.c", "-O1"), kind)
        self.assertLess(self.record_bytes("fast"), self.record_bytes("plain"))

    def test_anonymous(self):
        self.check_kind("anonymous")

    def test_segment(self):
        self.check_kind("segment")

    def test_file(self):
        self.check_kind("file")

    def test_checkpoints(self):
        program = self.compile("cliffs/large_memory.c", "-O1")
        self.assert_verifies(self.record_with_checkpoints(program, "file"))

    def test_holes_are_left_alone(self):
        for run in self.record_both_ways(self.compile("cliffs/sparse.c")):
            self.assertEqual(run.stdout, b"a 0 0 c sparse\n")
        self.assertLess(self.record_bytes("fast"), 8 << 20)

    def test_readers_of_a_mapping_that_nobody_writes_run_at_once(self):
        source = self.write("readers.c", """
            #include <fcntl.h>
            #include <stdio.h>
            #include <sys/mman.h>
            #include <unistd.h>
            int main(void) {
                char *text = mmap(0, 1 << 22, PROT_READ, MAP_SHARED, open("text", O_RDONLY), 0);
                fork();
                printf("%c\\n", text[1 << 21]);
            }""")
        self.write("text", "ab" * (1 << 21))
        self.assert_as_native(self.compile(source))
        self.assertLess(self.record_bytes("fast"), 1 << 20)


class Translations(BothWays):
    fast_path = "links,hotline"

    def test_generated_code_calls_a_function_that_changes(self):
        for run in self.record_both_ways(self.compile("cliffs/helpers.c", "-O1", "-fPIE", "-pie")):
            self.assertEqual(run.stdout, b"1000\n2000\n")
        fast, plain = (self.tree(trace="fast", env={"CALLTRACE_PLAIN": plain,
                                                    "CALLTRACE_CACHE_DIR": "/dev/null"})
                       for plain in ("", self.fast_path))
        self.assertEqual(support.count_calls(fast)["helper"], 2000)
        self.assertEqual(fast, plain)


class Calls(BothWays):
    fast_path = "bindings,inlining"

    def assert_same_trees(self):
        """Each way of replaying checks the ticks of the other way of recording."""
        for trace in "fast", "plain":
            for words in ("tree", "--format", "jsonl"), ("stats", "--json"):
                outputs = [self.calltrace(*words, trace, env={"CALLTRACE_PLAIN": plain}).stdout
                           for plain in ("", self.fast_path, "shortcuts")]
                self.assertEqual(len(set(outputs)), 1, f"{words} of {trace}")

    def calls_of(self, function):
        rows = self.calltrace_json("stats", "--json", "fast")["functions"]
        return [row["calls"] for row in rows if row["fn"] == function]

    def short_calls(self, *flags):
        return self.compile("cliffs/short_calls.c", support.PROGRAMS / "cliffs/short_calls.S",
                            "-O1", "-pthread", "-Wl,-z,now", *flags)

    def test_short_functions_of_every_shape(self):
        for flags in ("-pie", "-fPIE"), ("-no-pie",):
            self.assert_as_native(self.short_calls(*flags))
            self.assert_same_trees()
            self.assertEqual(self.calls_of("takes_carry"), [40000])

    def test_a_fault_in_a_short_function(self):
        self.assert_as_native(self.short_calls(), "faults")
        self.assert_same_trees()

    def test_signals_among_short_functions(self):
        self.assert_as_native(self.short_calls(), "timer")
        counts = [self.calltrace("stats", "--json", "fast", env={"CALLTRACE_PLAIN": plain}).stdout
                  for plain in ("", self.fast_path)]
        self.assertEqual(*counts)
        self.assertTrue(self.calls_of("on_timer"))

    def test_another_thread_rewrites_a_return_address(self):
        self.record_both_ways(self.short_calls(), "thread")
        self.assertTrue(self.calls_of("getter"))

    def test_a_library_that_calls_itself_through_its_plt(self):
        for binding, words in ("lazy", []), ("now", ["bound"]):
            library = self.compile("cliffs/own_plt.c", "-O1", "-DLIBRARY", "-fPIC", "-shared",
                                   f"-Wl,-z,{binding},-z,relro", output=f"lib{binding}.so")
            program = self.compile("cliffs/own_plt.c", library, "-Wl,-z,now")
            for run in self.record_both_ways(program, *words):
                self.assertEqual(run.stdout, b"%d %d\n" % (13 * sum(range(400000)), len(words)))
            self.assert_same_trees()
            self.assertEqual(self.calls_of("twice"), [800000])


class Storms(support.TestCase):
    def check_timer(self, kind):
        recorded = self.record(self.compile("cliffs/storm.c", "-O1"), kind)
        self.assertEqual(recorded.stdout, b"ok\n")
        self.assert_replays(recorded)

    def test_an_interval_timer(self):
        self.check_timer("interval")

    def test_a_posix_timer(self):
        self.check_timer("posix")

    def test_a_timer_that_its_handler_sets_again(self):
        self.check_timer("rearmed")
