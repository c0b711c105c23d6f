"""Names for stripped code: from separate debug files, from debuginfod, and from Go's own table."""
import ctypes.util
import http.server
import lzma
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
        for version, compression in (("4", "zlib-gnu"), ("5", "zlib")):
            with self.subTest(version=version):
                self.build(f"-gdwarf-{version}", compression=compression)
                self.install(f"debug/{BY_ID}")
                self.record("./prog", trace=version)
                self.assert_named(self.tree("--debug-dir", "debug", trace=version))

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
        if not ctypes.util.find_library("debuginfod"):
            self.skipTest("libdebuginfod is not installed")
        self.build()
        self.record("./prog")
        served = {f"/buildid/{BUILD_ID}/debuginfo": self.debug.read_bytes()}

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
        self.assert_named(self.tree(env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache")}))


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
