"""What a diff takes to have gone wrong in the second run."""
import signal
import subprocess
import sys

from support import CALLTRACE, Json, TestCase

LOG = 'echo "$(date +%T.%N) pid $$ uses $(mktemp -p .)" >&2; '


class Symptom(TestCase):
    def symptom(self, *argv: str, good: str = "1", bad: str = "2") -> Json:
        """Runs the command with each value of N."""
        for trace, value in ("good", good), ("bad", bad):
            self.record(*argv, trace=trace, env={"N": value}, status=None)
        return self.compare()

    def compare(self) -> Json:
        return self.calltrace_json("diff", "--json", "good", "bad", status=None)["symptom"]

    def assert_has(self, symptom: Json, **wanted: object) -> None:
        self.assertEqual({key: symptom.get(key) for key in wanted}, wanted)

    def test_equal_runs_have_none(self) -> None:
        self.assertIsNone(self.symptom("sh", "-c", "echo same; echo same > kept; exit 3"))

    def test_a_status(self) -> None:
        self.assert_has(self.symptom("sh", "-c", "exit $N", good="0"),
                        kind="status", a="exit status 0", b="exit status 2")

    def test_a_crash_that_a_parent_passes_on(self) -> None:
        source = self.write("crash.c", "#include <stdlib.h>\nint main(void)\n{\n"
                            '\treturn *getenv("N") == \'2\' && *(volatile char *)0;\n}\n')
        self.compile(source, "-g")
        self.assert_has(self.symptom("sh", "-c", "./crash || exit 1"),
                        kind="signal", b="SIGSEGV at crash.c:4 in crash")

    def test_an_exception_in_a_child_whose_failure_is_ignored(self) -> None:
        self.write("app.py", "import os\n{'1': 1}[os.environ['N']]\n")
        symptom = self.symptom("sh", "-c", '"$0" -S app.py; true', sys.executable)
        self.assert_has(symptom, kind="exception", failure="KeyError: '2'")
        self.assertRegex(symptom["b"], r"^KeyError at app\.py:2 in python")

    def test_a_hang(self) -> None:
        command = ["sh", "-c", "echo; read line"]
        self.record(*command, trace="good", input=b"\n")
        with subprocess.Popen([CALLTRACE, "record", "-o", "bad", *command], cwd=self.folder,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            assert recorder.stdout
            recorder.stdout.readline()
            recorder.send_signal(signal.SIGTERM)
            recorder.wait()
        self.assert_has(self.compare(), kind="hang", b="hung until SIGTERM")

    def test_a_child_that_a_timeout_ends(self) -> None:
        self.assert_has(self.symptom("sh", "-c", "timeout 1 sleep $N", good="0", bad="60"),
                        kind="hang", b="hung in sleep until SIGTERM")

    def test_noise_gives_way_to_other_output(self) -> None:
        self.assert_has(self.symptom("sh", "-c", LOG + 'seq 200; echo "$$ total $N" >&2'),
                        kind="output", channel="standard error", line=2)

    def test_noise_alone_is_the_symptom(self) -> None:
        self.assert_has(self.symptom("sh", "-c", LOG), kind="output", line=1)

    def test_a_date_that_is_not_today_is_no_noise(self) -> None:
        self.assert_has(self.symptom("sh", "-c", LOG + "echo due 2001-01-0$N >&2"),
                        a="due 2001-01-01", b="due 2001-01-02")

    def test_lines_are_aligned(self) -> None:
        script = "i=0; while [ $i -lt 300 ]; do i=$((i+1)); [ $i = $N ] || echo row $i; done"
        self.assert_has(self.symptom("sh", "-c", script, good="250", bad="0"),
                        a=None, b="row 250", line=250)

    def test_a_missing_last_newline(self) -> None:
        self.assert_has(self.symptom("sh", "-c", 'printf "done$N"', good="\\n", bad=""),
                        kind="output", line=1)

    def test_a_file_that_is_written(self) -> None:
        self.assert_has(self.symptom("sh", "-c", "{ echo head; echo sum $N; } > report"),
                        channel="report", line=2, a="sum 1", b="sum 2")

    def test_temporary_files_and_caches_do_not_count(self) -> None:
        self.assertIsNone(self.symptom("sh", "-c", """
            echo $N > "$(mktemp -p .)"; echo $N > scratch; rm scratch
            mkdir -p __pycache__; echo $N > __pycache__/app.pyc"""))

    def test_work(self) -> None:
        symptom = self.symptom("sh", "-c", "i=0; while [ $i -lt $N ]; do i=$((i+1)); done",
                               good="10", bad="1000")
        self.assertEqual(symptom["kind"], "work")
        self.assertGreater(symptom["b"], 2 * symptom["a"])
