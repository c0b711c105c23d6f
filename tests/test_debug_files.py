"""Names for stripped code: from separate debug files, from debuginfod, and from Go's own table."""
import ctypes.util
import http.server
import json
import lzma
import os
import re
import threading

import support

SOURCE = """\
static int leaf(int n) { return n + 1; }
static int twice(int n) { return leaf(leaf(n)); }
int main(void) { return twice(1) - 3; }
"""
PARALLEL = """\
static volatile int total;
__attribute__((noipa)) static void work(int n) { total += n; }
int main(void)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 6; i++)
        work(i);
}
"""
CLONED = """\
#include <unistd.h>
__attribute__((noinline)) static int show(int unused, int count) { return getpid() + count; }
int main(int count, char **words) { return !show(count, count + 40); }
"""
COMMON = """\
typedef short amount_t;
struct wide { long first, second, third, fourth, fifth, sixth; } everywhere;
static inline int copied(amount_t amount)
{
    return amount + everywhere.third;
}
"""
SHARING = """\
#include "common.h"
__attribute__((noipa)) int scale(amount_t factor)
{
    return 2 * copied(factor);
}
__attribute__((noipa)) void idle() {}
int (*volatile indirect)(amount_t) = copied;
int main(void) { idle(); return scale(-3) - 2 * indirect(-3); }
"""
GO = """\
package main

//go:noinline
func leaf(n int) int { return n + 1 }

//go:noinline
func twice(n int) int { return leaf(leaf(n)) }

func main() { println(twice(1)) }
"""
BUILD_ID = "ab0123456789cdef"
BY_ID = f".build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug"
CACHED_SIZE = 128 << 10
NAMES = {"main", "twice", "leaf"}
CALLS = "main(twice(leaf,leaf))"


def names_source(document):
    return next(module["names"] for module in document["modules"] if module["name"] == "prog")


class Stripped(support.TestCase):
    def build(self, *flags, source=SOURCE, build_id=BUILD_ID, compression="none"):
        """Leaves a stripped `prog`, and its debug file where nothing looks for it."""
        self.write("prog.c", source)
        self.command("gcc", "-g", f"-Wl,--build-id=0x{build_id}", "prog.c", "-o", "prog", *flags)
        self.debug = self.write("aside/prog.debug", "")
        self.command("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}",
                     "prog", self.debug)
        self.command("strip", "prog")

    def install(self, path):
        return self.write(path, self.debug.read_bytes())

    def serve(self, files):
        """Starts a debuginfod with these files by build id. Returns the variables that name it."""
        if not ctypes.util.find_library("debuginfod"):
            self.skipTest("libdebuginfod is not installed")
        served = {f"/buildid/{build_id}/debuginfo": body for build_id, body in files.items()}

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = served.get(self.path, b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *words):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache")}

    def assert_named(self, tree, source="debug-file", src="prog.c:2"):
        self.assertEqual(support.outline(tree, names=NAMES), CALLS)
        self.assertEqual(support.find_calls(tree, "twice")[0].get("src"), src)
        self.assertEqual(names_source(tree), source)

    def assert_unnamed(self, tree):
        self.assertEqual(support.outline(tree, names=NAMES), "")
        self.assertEqual(names_source(tree), "none")


class ByBuildId(Stripped):
    def test_a_file_installed_after_recording_serves_every_command(self):
        self.build()
        self.record("./prog")
        before = self.tree()
        self.assert_unnamed(before)
        self.install(f"debug/{BY_ID}")
        folders = ("--debug-dir", "aside", "--debug-dir", "debug")
        after = self.tree(*folders)
        self.assert_named(after)
        self.assertEqual(support.outline(after, "prog", label=lambda call: "f"),
                         support.outline(before, "prog", label=lambda call: "f"))
        self.assert_named(self.tree(env={"NIX_DEBUG_INFO_DIRS": "missing::debug"}))
        self.assertIn({"fn": "leaf", "in": "prog", "calls": 2}, [
            {key: row.get(key) for key in ("fn", "in", "calls")}
            for row in self.calltrace_json("stats", "--json", *folders)["functions"]])
        twice, = support.find_calls(self.tree("--values", *folders), "twice")
        self.assertEqual(twice["ret"], 3)

    def test_stack_and_diff_take_the_option(self):
        self.build(source="static void fall(void) { __builtin_trap(); }\n"
                          "int main(int count, char **words) { if (count > 1) fall(); }\n")
        self.install(f"debug/{BY_ID}")
        self.record("./prog", trace="good")
        self.record("./prog", "x", trace="bad", status=None)
        self.assertIn(b"fall", self.calltrace("stack", "--debug-dir", "debug", "bad").stdout)
        self.assertIn(b"fall", self.calltrace("diff", "--debug-dir", "debug", "good", "bad",
                                              status=1).stdout)

    def test_compressed_sections_and_versions_of_dwarf(self):
        for version, compression in (("4", "zlib-gnu"), ("5", "zlib"), ("5", "zstd")):
            with self.subTest(version=version, compression=compression):
                self.build(f"-gdwarf-{version}", compression=compression)
                self.install(f"debug/{BY_ID}")
                self.record("./prog", trace=compression)
                self.assert_named(self.tree("--debug-dir", "debug", trace=compression))

    def test_libdeflate_is_not_needed(self):
        self.build(compression="zlib")
        self.install(f"debug/{BY_ID}")
        self.record("./prog")
        self.write("broken/libdeflate.so.0", "")
        self.assert_named(self.tree("--debug-dir=debug", env={"LD_LIBRARY_PATH": "broken"}))

    def test_compressed_location_lists_give_arguments(self):
        for compression in ("zlib", "zstd"):
            with self.subTest(compression=compression):
                self.build("-O2", source=CLONED, compression=compression)
                self.install(f"debug/{BY_ID}")
                self.record("./prog", trace=compression)
                call, = support.find_calls(
                    self.tree("--values", "--debug-dir=debug", trace=compression), "show")
                self.assertEqual(call["args"]["count"], 41)

    def test_wrong_files_are_passed_over(self):
        self.build(build_id="ab01")
        other = self.debug.read_bytes()
        self.build()
        self.record("./prog")
        for content in (other, b"not ELF", self.debug.read_bytes()[:1000]):
            self.write(f"wrong/{BY_ID}", content)
            self.assertIn(b"ignoring wrong/", self.calltrace("tree", "--debug-dir=wrong").stderr)
            self.assert_unnamed(self.tree("--debug-dir=wrong"))
        self.install(f"debug/{BY_ID}")
        self.assert_named(self.tree("--debug-dir=wrong", "--debug-dir=debug"))
        self.assertIn(b"--debug-dir nowhere: No such",
                      self.calltrace("tree", "--debug-dir=nowhere", status=2).stderr)

    def test_public_names_win_in_a_static_program(self):
        self.build("-static", "-fno-builtin", source="#include <stdio.h>\n"
                   "int main(void) { return puts(\"hello\") < 0; }\n")
        self.install(f"debug/{BY_ID}")
        self.record("./prog")
        main, = support.find_calls(self.tree("--debug-dir=debug"), "main")
        self.assertEqual(support.outline(main, names={"puts", "strlen"}), "puts(strlen)")

    def test_openmp_with_no_frame_pointers(self):
        self.build("-O2", "-fopenmp", "-fomit-frame-pointer", source=PARALLEL)
        self.install(f"debug/{BY_ID}")
        self.record("./prog", env={"OMP_WAIT_POLICY": "passive"})
        tree = self.tree("--debug-dir=debug")
        self.assertEqual([support.outline(body, "prog")
                          for body in support.find_calls(tree, "main._omp_fn.0")],
                         ["work,work,work"] * 2)
        self.assertEqual([name for name in support.count_calls(tree) if "prog+" in name], [])

    def test_info_says_which_modules_lack_names(self):
        self.build()
        self.record("./prog")
        row = f"Lacks names  {self.folder}/prog\n".encode()
        self.assertIn(row, self.calltrace("info").stdout)
        self.assertEqual(names_source(self.calltrace_json("info", "--json")), "none")
        self.install(f"debug/{BY_ID}")
        self.assertNotIn(row, self.calltrace("info", "--debug-dir=debug").stdout)

    def test_debuginfod(self):
        self.build()
        self.record("./prog")
        self.assert_named(self.tree(env=self.serve({BUILD_ID: self.debug.read_bytes()})))


class SplitByDwz(Stripped):
    def split(self, link, *flags):
        """Moves what `prog` has in common with a twin to `self.shared`, which `link` stands for."""
        self.need("dwz")
        self.write("common.h", COMMON)
        self.build("-O2", *flags, source=SHARING)
        self.install("aside/twin.debug")
        self.shared = self.folder / "aside/shared.debug"
        self.command("dwz", "-m", self.shared, "-M", link, self.debug, "aside/twin.debug")
        notes = self.command("readelf", "-n", self.shared).stdout.decode()
        self.shared_id = re.search(r"Build ID: (\w+)", notes)[1]
        self.install(f"debug/{BY_ID}")
        self.record("./prog")

    def assert_described(self, **options):
        tree = self.tree("--values", "--debug-dir=debug", **options)
        self.assertEqual([(call.get("src"), call["args"]) for name in ("scale", "copied", "idle")
                          for call in support.find_calls(tree, name)],
                         [("prog.c:2", {"factor": -3}), ("common.h:3", {"amount": -3}),
                          ("prog.c:6", {})])

    def test_every_place_for_the_shared_file(self):
        self.split(self.folder / "lib/.dwz/arch/pkg.debug")
        for place in ("lib/.dwz/arch/pkg.debug", "debug/.dwz/arch/pkg.debug", "debug/pkg.debug",
                      f"debug/.build-id/{self.shared_id[:2]}/{self.shared_id[2:]}.debug"):
            with self.subTest(place=place):
                installed = self.write(place, self.shared.read_bytes())
                self.assert_described()
                installed.unlink()

    def test_a_relative_link_counts_from_the_real_file(self):
        self.split("shared.debug", "-gdwarf-4")
        for file in (self.debug, self.shared):
            self.command("objcopy", "--compress-debug-sections=zlib", file)
        (self.folder / "debug" / BY_ID).unlink()
        (self.folder / "debug" / BY_ID).symlink_to(self.debug)
        self.assert_described()

    def test_a_shared_file_of_strings_alone(self):
        self.need("dwz")
        self.build("-g1", source="int twice;\nint main(void) { return 0; }\n")
        twin = self.install("aside/twin.debug")
        self.build()
        self.command("dwz", "-m", "shared.debug", "-M", "shared.debug", self.debug, twin)
        self.assertNotIn(b".debug_info", self.command("readelf", "-SW", "shared.debug").stdout)
        self.install(f"debug/{BY_ID}")
        self.record("./prog")
        self.assert_named(self.tree("--debug-dir=debug", "--debug-dir=."))

    def test_debuginfod_has_the_shared_file(self):
        self.split("shared.debug")
        self.assert_described(env=self.serve({self.shared_id: self.shared.read_bytes()}))

    def test_a_missing_or_wrong_shared_file_leaves_names(self):
        self.split(self.folder / "shared.debug")
        for make in (lambda: None, lambda: os.mkfifo(self.folder / "shared.debug"),
                     lambda: self.install("debug/shared.debug")):
            make()
            finished = self.calltrace("tree", "--debug-dir=debug")
            self.assertIn(b"shared.debug, which was not found", finished.stderr)
            scale, = support.find_calls(json.loads(finished.stdout), "scale")
            self.assertNotIn("src", scale)

    def test_counting_calls_opens_no_dwarf(self):
        self.split("missing.debug")
        finished = self.calltrace("stats", "--debug-dir=debug")
        self.assertIn(b"scale", finished.stdout)
        self.assertEqual(finished.stderr, b"")


class CachedSources(Stripped):
    def setUp(self):
        super().setUp()
        self.install_large(SOURCE)
        self.record("./prog")

    def install_large(self, source):
        self.build(source=source, compression="zlib")
        self.write(f"debug/{BY_ID}", self.debug.read_bytes() + bytes(CACHED_SIZE))

    def check(self, cache, src="prog.c:2"):
        self.assert_named(self.tree("--debug-dir=debug", env={"CALLTRACE_CACHE_DIR": cache}),
                          src=src)

    def fill_cache(self):
        self.check(str(self.folder / "cache"))
        kept, = (file for file in (self.folder / "cache/sources").iterdir()
                 if b"prog.c:2" in file.read_bytes())
        return kept

    def test_a_second_run_has_nothing_to_add(self):
        first = self.fill_cache().read_bytes()
        self.assertEqual(self.fill_cache().read_bytes(), first)
        self.check("/dev/null")

    def test_damage_is_noticed_and_mended(self):
        kept = self.fill_cache()
        sound = kept.read_bytes()
        for damaged in (sound.replace(b"prog.c:2", b"prog.c:7"), sound[:-3], b"\xff" * 99):
            kept.write_bytes(damaged)
            self.check(str(self.folder / "cache"))
            self.assertEqual(self.fill_cache().read_bytes(), sound)

    def test_other_dwarf_with_the_same_build_id(self):
        self.fill_cache()
        self.install_large("\n" + SOURCE)
        self.check(str(self.folder / "cache"), src="prog.c:3")


class WithoutBuildId(Stripped):
    def test_a_link_is_followed_if_the_checksum_agrees(self):
        self.build("-Wl,--build-id=none")
        self.command("objcopy", f"--add-gnu-debuglink={self.debug}", "prog")
        self.record("./prog")
        (self.folder / "debug").mkdir()
        for folder in (".", ".debug", "debug", f"debug{self.folder}"):
            with self.subTest(folder=folder):
                installed = self.install(f"{folder}/prog.debug")
                self.assert_named(self.tree("--debug-dir=debug"))
                installed.unlink()
        self.write("prog.debug", self.debug.read_bytes() + b"\0")
        self.assert_unnamed(self.tree())

    def test_embedded_symbols(self):
        self.build()
        self.command("strip", "--strip-debug", self.debug)
        packed = lzma.compress(self.debug.read_bytes())
        self.write("packed", packed)
        self.command("objcopy", "--add-section", ".gnu_debugdata=packed", "prog")
        self.record("./prog")
        self.assert_named(self.tree(), "debugdata", src=None)
        self.write("packed", packed[:-40])
        self.command("objcopy", "--update-section", ".gnu_debugdata=packed", "prog")
        self.record("./prog", trace="cut")
        self.assert_unnamed(self.tree(trace="cut"))

    def test_go_has_its_own_table(self):
        self.need("go")
        self.command("go", "build", "-ldflags=-s -w", self.write("prog.go", GO),
                     env={"GOCACHE": str(support.ROOT / "build/go-cache")})
        self.record("./prog")
        tree = self.tree()
        self.assertEqual(support.outline(tree, names={f"main.{name}" for name in NAMES}),
                         "main.main(main.twice(main.leaf,main.leaf))")
        self.assertEqual(names_source(tree), "gopclntab")
        self.assertEqual(support.find_calls(tree, "main.twice")[0]["src"],
                         f"{self.folder}/prog.go:7")
        self.assertIn(b"prog.go:4", self.calltrace("stats", "--blocks").stdout)
