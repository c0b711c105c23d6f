"""Windows between checkpoints, verifying them, and traces of a bounded size."""
import json
import os
import re
from collections import Counter

import checkpoint_support
import support
from checkpoint_support import STEPS_OF_A_ROUND, until_checkpoint

BIRTHS = """
#include <pthread.h>
static void *nothing(void *unused) { return unused; }
int main(void)
{
    pthread_t threads[8];
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 8; i++)
            pthread_create(&threads[i], 0, nothing, 0);
        for (int i = 0; i < 8; i++)
            pthread_join(threads[i], 0);
    }
}
"""

MAPPER = """
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    unsigned char *bytes = mmap(0, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE,
                                open("data", O_RDONLY), 0);
    for (int round = 0; access(argv[1], F_OK); round++, usleep(1000))
        printf("%d %d\\n", bytes[5000]++, bytes[round * 4099 % (4 << 20)]);
}
"""
CHAIN = 'test "$1" = 0 || { /bin/true; exec sh "$0" $(($1 - 1)); }'


def by_function(stats):
    return Counter({(support.name_of(row), row.get("in"), row.get("kind")): row["calls"]
                    for row in stats["functions"]})


class Windows(checkpoint_support.TestCase):
    def stats(self, *flags):
        return self.calltrace_json("stats", "--json", *flags)

    def test_windows_add_up_to_the_whole(self):
        recorded = self.record_stretches()
        whole = self.stats()
        parts = [self.stats(*window.split())
                 for window in ("--to 1", "--from 1 --to 3", "--from 3")]
        self.assertEqual(sum(map(by_function, parts), Counter()), by_function(whole))
        self.assertEqual(self.counts()["step"], STEPS_OF_A_ROUND * recorded.stdout.count(b"\n"))
        self.assertLess(max(part["calls"] for part in parts), whole["calls"])

    def test_a_mapped_data_file_is_not_stored_again_at_a_checkpoint(self):
        (self.folder / "data").write_bytes(os.urandom(4 << 20))
        recorded = self.record(self.compile(self.write("mapper.c", MAPPER)),
                               until_checkpoint(3)[-1], flags=support.CHECKPOINTS)
        (self.folder / "data").unlink()
        self.assertLess(self.info()["bytes"]["streams"], 1 << 20)
        self.assertEqual(self.calltrace("replay", "--jobs", "2").stdout, recorded.stdout)

    def test_a_chain_of_execs_does_not_repeat_its_ids_in_the_manifest(self):
        self.record("sh", self.write("chain.sh", CHAIN), "24", flags=("--checkpoint-every", "100s"))
        stored = json.loads((self.folder / "trace.dir/manifest.json").read_text())["checkpoints"]
        shown = self.info()["checkpoints"]
        shells = ["1" + ".2" * depth for depth in range(25)]
        self.assertEqual({checkpoint["thread"] for checkpoint in shown},
                         {*shells, *(f"{shell}.1.1" for shell in shells[:-1])})
        self.assertEqual(shown[-1].keys(), stored[0].keys())
        self.assertEqual(stored[-1]["thread"], ".2")

    def test_a_thread_that_has_not_run_yet_makes_no_call_of_its_parents(self):
        program = self.compile(self.write("births.c", BIRTHS), "-pthread")
        self.record(program, flags=("--checkpoint-every", "2ms"))
        ids = [str(checkpoint["id"]) for checkpoint in self.info()["checkpoints"]][:12]
        parts = [self.stats("--from", start, "--to", stop) for start, stop in zip(ids, ids[1:])]
        self.assertEqual(sum(map(by_function, parts), Counter()),
                         by_function(self.stats("--to", ids[-1])))

    def test_a_tree_names_its_window(self):
        self.record_stretches()
        window = ("--from", "1", "--to", "3")
        tree = self.tree(*window)
        self.assertEqual(tree["select"], {"from": 1, "to": 3})
        self.assertTrue(tree["complete"])
        self.assertEqual(support.count_calls(tree).total(), self.stats(*window)["calls"])
        self.assertEqual(self.tree("--to", "2", "--depth", "1")["select"], {"to": 2, "depth": 1})
        self.assertEqual(self.tree()["select"], {})

    def test_a_window_needs_no_earlier_events(self):
        self.record_stretches()
        before = self.tree("--from", "2")
        (self.folder / "trace.dir/streams/0").unlink()
        self.assertEqual(self.tree("--from", "2"), before)

    def test_a_bad_window_is_refused(self):
        self.record_stretches()
        for window, complaint in {"--from 9999": "no checkpoint 9999", "--to 0": "is empty",
                                  "--from 2 --to 1": "is empty", "--to x": "whole number"}.items():
            with self.subTest(window):
                failed = self.calltrace("tree", *window.split(), status=2)
                self.assertIn(complaint, failed.stderr.decode())
                self.assertEqual(failed.stdout, b"")

    def test_info_lists_checkpoints_with_their_times(self):
        self.record_stretches()
        checkpoints = self.info()["checkpoints"]
        times = [checkpoint["nanoseconds"] for checkpoint in checkpoints]
        self.assertEqual(times, sorted(set(times)))
        rows = re.findall(r"^ +(\d+) +([\d.]+) +\d+  1$", self.calltrace("info").stdout.decode(),
                          re.M)
        self.assertEqual(rows, [(str(id), f"{time / 1e9:.3f}") for id, time in enumerate(times)])
        self.assertGreater(len(rows), 4)

    def test_jobs_print_in_the_recorded_order(self):
        recorded = self.record_stretches()
        self.assertEqual(self.calltrace("replay", "--verify", "--jobs", "3").stdout,
                         recorded.stdout)

    def test_the_recipe_for_many_machines(self):
        self.need("parallel", "jq")
        script = f'"$0" 20 & "$0" {" ".join(until_checkpoint(8))}; wait; exec "$0" 10'
        self.record("sh", "-c", script, self.program(), flags=support.CHECKPOINTS)
        page = (support.ROOT / "docs/checkpoints.md").read_text()
        recipe = re.search(r"## On many machines.*?```sh\n(.*?)```", page, re.S)[1]
        self.write("machines", "2/:\n")
        (self.folder / "calltrace").symlink_to(support.CALLTRACE)
        summed = json.loads(self.command(
            "bash", "-eo", "pipefail", "-c", recipe,
            env={"PATH": f"{self.folder}:{os.environ['PATH']}", "HOME": str(self.folder)}).stdout)
        whole = self.stats()
        self.assertEqual(by_function(summed), by_function(whole))
        self.assertEqual(summed["calls"], whole["calls"])


class MaxSize(checkpoint_support.TestCase):
    def test_what_is_left_replays_and_says_where_it_starts(self):
        limit = 2 << 20
        recorded = self.record(self.program("-static"), "150", "absent", "trace.dir/streams/0",
                               flags=["--max-size", "2M"])
        info = self.info()
        first = info["checkpoints"][0]["id"]
        self.assertGreater(first, 0)
        self.assertEqual((info["from"], info["dropped"], info["complete"]), (first, True, True))
        self.assertRegex(self.calltrace("info").stdout.decode(), f"Starts at +checkpoint {first},")
        if not info["warnings"]:
            self.assertLessEqual(info["bytes"]["streams"] + info["bytes"]["files"], limit * 1.01)
        for flags in ([], ["--verify"]):
            replayed = self.calltrace("replay", *flags)
            self.assertIn(f"starts at checkpoint {first},", replayed.stderr.decode())
            self.assertTrue(recorded.stdout.endswith(replayed.stdout))
            self.assertLess(len(replayed.stdout), len(recorded.stdout))
        tree = self.tree()
        self.assertEqual(tree["select"], {"from": first})
        writes = [call for call in support.find_calls(tree, "write") if call.get("kind")]
        self.assertAlmostEqual(len(writes), replayed.stdout.count(b"\n"), delta=1)  # one inherited
        self.assertIn(b"no checkpoint 0", self.calltrace("tree", "--from", "0", status=2).stderr)
