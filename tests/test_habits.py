"""What every command does with control characters, closed descriptors and a limit on files."""
import bz2
import gzip
import json
import lzma
import re
import resource

import support

CONTROLS = "\x1b\x7f\x80\x9b\x9f"
RAW_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
ODD_NAMES = """
#include <fcntl.h>
#include <stdlib.h>
int odd(const char *path) { return open(path, O_RDONLY); }
int main(int argc, char **argv) { odd(argv[1]); if (argc > 2) odd(argv[2]); abort(); }
"""
LARGE_SHARED_MAPPING = """
#include <sys/mman.h>
int main(void)
{
    char *bytes = mmap(0, 200 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return bytes[199 << 20];
}
"""
FORMATS = "text", "jsonl", "folded", "perfetto"
REPLAYS = (["replay"], ["replay", "--verify"], ["tree"], ["stats"], ["stack"])


class ControlCharacters(support.TestCase):
    def test_no_command_prints_one_raw(self):
        odd = f"odd{CONTROLS}\xa0"
        program = self.compile(self.write(f"{odd}.c", ODD_NAMES), "-O0", "-g", output=odd)
        self.command("objcopy", "--redefine-sym", f"odd={odd}", program)
        self.record(program, odd + "1", status=134)
        self.record(program, odd + "2", odd, trace="other.dir", status=134)
        commands = [["tree", "--values"], ["tree", "--root", odd]]
        commands += [["stats", "--format", name] for name in ("callgrind", "llvm")]
        commands += [["tree", "--values", "--format", name] for name in FORMATS]
        commands += [[*words, *flags] for flags in ([], ["--json"]) for words in (
            ["stats"], ["stats", "--callers"], ["stats", "--blocks", "--disassemble"],
            ["stack"], ["info"], ["diff", "trace.dir", "other.dir"])]
        for words in commands:
            with self.subTest(words):
                finished = self.calltrace(*words, status=int(words[0] == "diff"))
                self.assertIn(b"odd", finished.stdout)
                self.assertNotRegex((finished.stdout + finished.stderr).decode(), RAW_CONTROL)
        manifest = (self.folder / "trace.dir/manifest.json").read_text("utf-8")
        self.assertNotRegex(manifest, RAW_CONTROL)
        self.assertEqual(json.loads(manifest)["command"][1], odd + "1")
        [call] = support.find_calls(self.tree(), odd)
        self.assertEqual(call["in"], odd)


class Inputs(support.TestCase):
    def setUp(self):
        super().setUp()
        self.record("echo", "hello")
        self.text = self.calltrace("tree").stdout
        self.write("tree.json", self.text)

    def test_a_compressed_tree_is_called_that(self):
        for name, module in ("gzip", gzip), ("xz", lzma), ("bzip2", bz2):
            with self.subTest(name):
                refused = self.calltrace("diff", "tree.json", "-", status=2,
                                         input=module.compress(self.text))
                self.assertRegex(refused.stderr.decode(),
                                 f"standard input: .*compressed with {name};")

    def test_options_are_the_same_when_saved_with_a_decimal_point(self):
        tree = self.tree("--depth", "2")
        self.write("a.json", json.dumps(tree))
        self.write("b.json", json.dumps({**tree, "select": {"depth": 2.0}}))
        self.assertNotIn(b"different options", self.calltrace("diff", "a.json", "b.json").stderr)

    def with_closed(self, fd, *words, status=2):
        return self.command("sh", "-c", f'"$@" {fd}>&-', "sh", support.CALLTRACE, *words,
                            status=status).stderr.decode()

    def test_a_closed_standard_input_gets_the_blame(self):
        for files in ("tree.json", "-"), ("-", "tree.json"), ("trace.dir", "-"):
            with self.subTest(files):
                self.assertIn("standard input is closed", self.with_closed(0, "diff", *files))

    def test_no_other_file_takes_the_place_of_a_closed_output(self):
        for words in *REPLAYS, ["info"], ["diff", "tree.json", "trace.dir"]:
            with self.subTest(words):
                self.assertRegex(self.with_closed(1, *words), "cannot write .*Bad file descriptor")

    def test_commands_that_need_no_input_work_without_it(self):
        for words in REPLAYS:
            with self.subTest(words):
                self.assertEqual(self.with_closed(0, *words, status=0), "")


class FileSizeLimit(support.TestCase):
    def limited(self, limit, *words, **options):
        return self.calltrace(*words, **options, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (limit, limit)))

    def assert_names_limit(self, limit, *words, status=2, **options):
        self.assertIn(f"ulimit -f, is {limit} bytes",
                      self.limited(limit, *words, status=status, **options).stderr.decode())

    def test_a_limit_too_low_for_the_code_cache_is_named(self):
        self.record("true")
        for words in *REPLAYS, ["diff", "trace.dir", "trace.dir"]:
            with self.subTest(words):
                self.assert_names_limit(1 << 20, *words)
        self.assert_names_limit(1 << 20, "record", "true", status=125)

    def test_replay_works_under_a_limit_of_32_mib(self):
        self.record("echo", "hello")
        for words in REPLAYS:
            with self.subTest(words):
                self.assertEqual(self.limited(32 << 20, *words).stdout,
                                 self.calltrace(*words).stdout)

    def test_output_that_passes_the_limit_names_it(self):
        limit = 64 << 20
        self.record("echo", "hello")
        for words in *REPLAYS, ["info"], ["diff", "trace.dir", "trace.dir"], ["tree", "--help"]:
            with self.subTest(words), open(self.folder / "output", "wb") as output:
                output.seek(limit)
                self.assert_names_limit(limit, *words, stdout=output)

    def test_shared_memory_that_passes_the_limit_names_it(self):
        self.record(self.compile(self.write("large.c", LARGE_SHARED_MAPPING)))
        self.assert_names_limit(64 << 20, "replay")
