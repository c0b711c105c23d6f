"""The order of threads or processes as the cause in a diff."""
import sys
from pathlib import Path

from race_support import record_in_order
from support import CALLTRACE, PROGRAMS, Json, TestCase

IN_TURN, INTERLEAVED = "1122", "1212"


class Races(TestCase):
    source: Path

    def compare(self, argv: list[str], good: str, bad: str, **env: str) -> Json:
        record_in_order(CALLTRACE, self.folder / "good", argv, good)
        record_in_order(CALLTRACE, self.folder / "bad", argv, bad, env)
        return self.calltrace_json("diff", "--json", "good", "bad", status=None)

    def assert_race(self, report: Json, *wanted: tuple[str, str, str]) -> None:
        """Each is a thread, the comment on its line, and what it does there in B; oldest first."""
        cause = report["causes"][0]
        self.assertEqual((cause["kind"], cause["evidence"]), ("schedule", "traced"))
        self.assertLessEqual({"1.1", "1.2"}, set(cause["threads"]))
        lines = self.source.read_text().splitlines()
        comments = {comment for _, comment, _ in wanted}
        steps = [(step["thread"], comment, step["b"]) for step in reversed(report["steps"])
                 for comment in comments if self.source.name in (step.get("src") or "")
                 and comment in lines[int(step["src"].rpartition(":")[2]) - 1]]
        self.assertEqual(steps[:len(wanted)], list(wanted))


class NativeRaces(Races):
    source = PROGRAMS / "races/races.c"

    def race(self, kind: str, good: str, bad: str, **env: str) -> Json:
        program = self.compile(self.source, "-O2", "-g", "-pthread")
        return self.compare([str(program), kind], good, bad, **env)

    def test_the_one_lost_update_among_many(self) -> None:
        self.assert_race(self.race("update", IN_TURN, "1221"),
                         ("1.1", "update reads", "reads 1000"),
                         ("1.2", "update writes", "writes 301000"),
                         ("1.1", "update writes", "writes 1001"))

    def test_a_check_that_has_gone_stale(self) -> None:
        self.assert_race(self.race("sell", IN_TURN, INTERLEAVED),
                         ("1.2", "sell checks", "reads 1"), ("1.1", "sell takes", "writes 0"),
                         ("1.2", "sell takes", "reads 0"), ("1.2", "sell takes", "writes -1"))

    def test_a_flag_that_only_decides(self) -> None:
        self.assert_race(self.race("load", IN_TURN, INTERLEAVED),
                         ("1.2", "load checks", "reads 0"), ("1.1", "load marks", "writes 1"),
                         ("1.2", "load marks", "writes 1"))

    def test_an_object_that_is_published_early(self) -> None:
        self.assert_race(self.race("publish", IN_TURN, "12"),
                         ("1.2", "publish uses", "reads 0"), ("1.1", "publish fills", "not yet"))

    def test_an_object_that_is_cleared_early(self) -> None:
        self.assert_race(self.race("retire", "21", "12"),
                         ("1.1", "retire clears", "writes 0"), ("1.2", "retire uses", "reads 0"))

    def test_the_last_writer_wins(self) -> None:
        self.assert_race(self.race("claim", "12", "21"),
                         ("1.2", "claim writes", "writes 1"), ("1.1", "claim writes", "writes 0"))

    def test_lines_that_are_printed_in_another_order(self) -> None:
        self.assert_race(self.race("greet", "12", "21"))

    def test_a_deadlock(self) -> None:
        report = self.race("lock", IN_TURN, "12!")
        self.assertEqual(report["symptom"]["kind"], "hang")
        self.assert_race(report, ("1.1", "first lock", "takes it"),
                         ("1.2", "first lock", "takes it"))
        self.assertEqual({(step["thread"], step["name"], step["b"]) for step in report["steps"]
                          if "waits for" in (step["b"] or "")},
                         {("1.1", "right", "waits for 1.2"), ("1.2", "left", "waits for 1.1")})

    def test_locks_that_one_function_takes_are_told_apart(self) -> None:
        self.assert_race(self.race("transfer", IN_TURN, "12!"),
                         ("1.1", "outer lock", "takes left"), ("1.2", "outer lock", "takes right"))

    def test_two_processes_update_shared_memory(self) -> None:
        self.assert_race(self.race("share", IN_TURN, "1221"), ("1.1", "share reads", "reads 0"),
                         ("1.2", "share writes", "writes 2"), ("1.1", "share writes", "writes 1"))

    def test_two_processes_check_shared_memory(self) -> None:
        self.assert_race(self.race("book", IN_TURN, INTERLEAVED),
                         ("1.2", "book checks", "reads 0"), ("1.1", "book takes", "writes 3"),
                         ("1.2", "book takes", "reads 3"), ("1.2", "book takes", "writes 6"))

    def test_two_processes_update_a_file(self) -> None:
        self.assert_race(self.race("tally", IN_TURN, INTERLEAVED),
                         ("1.1", "tally reads", 'reads "0"'),
                         ("1.2", "tally reads", 'reads "0"'),
                         ("1.1", "tally writes", "writes it"),
                         ("1.2", "tally writes", "writes it"))

    def test_a_race_that_played_no_part_is_no_cause(self) -> None:
        report = self.race("idle", IN_TURN, INTERLEAVED, BONUS="1")
        self.assertEqual(report["symptom"]["kind"], "output")
        self.assertNotIn("schedule", [cause["kind"] for cause in report["causes"]])


class PythonRaces(Races):
    source = PROGRAMS / "races/races.py"

    def race(self, kind: str, bad: str = INTERLEAVED) -> Json:
        return self.compare([sys.executable, "-S", str(self.source), kind], IN_TURN, bad)

    def test_a_lost_update(self) -> None:
        self.assert_race(self.race("update", "1221"), ("1.1", "update reads", "reads 500"),
                         ("1.2", "update writes", "writes 2500"),
                         ("1.1", "update writes", "writes 501"))

    def test_a_lost_update_of_an_item_that_is_not_the_last(self) -> None:
        self.assert_race(self.race("tally", "1221"), ("1.1", "tally reads", "reads 300"),
                         ("1.2", "tally writes", "writes 301"),
                         ("1.1", "tally writes", "writes 301"))

    def test_a_stale_check_of_an_attribute(self) -> None:
        self.assert_race(self.race("withdraw"), ("1.2", "withdraw checks", "reads 1000"),
                         ("1.1", "withdraw takes", "writes 300"))

    def test_an_exception_that_ends_a_thread(self) -> None:
        report = self.race("evict")
        self.assertEqual(report["symptom"]["failure"], "KeyError: 'key'")
        self.assert_race(report, ("1.1", "evict deletes", "writes length 0"),
                         ("1.2", "evict deletes", "reads length 0"))


class NoRaces(TestCase):
    def test_processes_that_are_started_in_another_order(self) -> None:
        for trace, words in ("good", b"a b"), ("bad", b"b a"):
            self.record("xargs", "-n1", "echo", trace=trace, input=words)
        report = self.calltrace_json("diff", "--json", "good", "bad", status=None)
        self.assertEqual(report["symptom"]["kind"], "output")
        self.assertNotIn("schedule", [cause["kind"] for cause in report["causes"]])
