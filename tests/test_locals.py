"""`stack --values` on native frames: variables, as DWARF describes them."""
import json
import os
import re
import shutil
import signal

import support

CRASHED = 128 + signal.SIGSEGV
FOLDER = support.PROGRAMS / "locals"
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]


class Address:
    def __eq__(self, other):
        return isinstance(other, str) and bool(re.fullmatch("0x[0-9a-f]{6,12}", other))

    def __repr__(self):
        return "<an address>"


class Cut:
    """Equals a list or a text that repeats one item until it is cut."""

    def __init__(self, item):
        self.item = item

    def __eq__(self, other):
        return (other is not None and 20 < len(other) < 400 and other[-1] == "…"
                and set(other[:-1]) == {self.item})

    def __repr__(self):
        return f"<{self.item!r}, again and again>"


ADDRESS = Address()

C_KINDS = {
    "shape": {"colour": "GREEN", "whole": 0x01020304, "bytes": [4, 3, 2, 1],
              "corner": {"x": -1, "y": 2}},
    "calls": 41, "per_thread": 8, "tiny": 1000, "huge": "0xffffffffffffffff", "wide": -5,
    "wider": hex(1 << 100), "narrow": 0.1, "x87": 1.25, "vast": "1e+4000",
    "root": {"re": 1.5, "im": 2.0}, "dark": "DARK", "stray": 9, "both": "READ|RUN",
    "packed": {"low": 5, "negative": -7, "flag": True, "access": "WRITE", "wide": 1 << 39},
    "grid": [[1, 2, 3], [4, 5, 6]], "word": "café", "full": "abc", "essay": Cut("é"),
    "words": ["one", 0], "bad_text": "0x8", "bad_node": "0x10", "no_node": 0, "secret": ADDRESS,
    "message": {"length": 1, "text": ADDRESS}, "crowded": {"table": Cut(0), "after": 9},
    "number": ADDRESS, "code": "crash+0",
}

LIBRARY_KINDS = {
    "this": {"common": 2, "Named::id": 1, "id": 3, "title": "derived"},
    "name": "a name that is too long to be inline", "marks": [4, 5, 6], "limit": 12, "mode": "Fast",
    "small": "short", "empty": "", "zeros": "a\0b", "essay": Cut("x"), "view": "name",
    "names": ["ann", "bob"], "points": [{"x": 1, "y": 2}, {"x": 3, "y": 4}],
    "rows": [[1], [], [2, 3]], "bits": [True, False, True], "many": Cut(7), "three": [7, 8, 9],
    "some": 5, "none": "nullopt", "inner_none": "nullopt", "unique": {"x": 5, "y": 6}, "unset": 0,
    "custom": 11, "several": ADDRESS, "shared": "shared", "pair": {"first": 1, "second": "one"},
    "lookalike": {"_M_start": 0, "_M_finish": 0},
}

RUST_KINDS = {
    "name": "a name", "marks": [4, 5, 6], "point": {"x": 1, "y": -2}, "text": "café", "letter": "λ",
    "big": -5, "numbers": [1, 2, 3], "no_numbers": [], "words": ["one", "two"], "array": [7, 8],
    "tuple": [1, "two", 3.5], "length": 2.5, "colour": "Green",
    "shapes": ["Empty", {"Circle": 4}, {"Line": [-1, 1]},
               {"Rectangle": {"width": 9, "label": "wide"}}],
    "some": {"Some": 5}, "none": "None", "some_text": {"Some": "text"}, "failed": {"Err": -2},
    "boxed": {"x": 5, "y": 6}, "list": {"id": 1, "next": {"Some": {"id": 2, "next": "None"}}},
    "counted": 17, "atomic": "shared", "path": "/a/b", "borrowed": [1, 2, 3], "shadowed": "again",
}


def leaves(value, path=""):
    """Each number in a value, by its path."""
    if isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}/{key}")
    elif isinstance(value, (int, float)):
        yield path, value


class LocalsCase(support.TestCase):
    maxDiff = None

    def run_program(self, program, status=CRASHED):
        shutil.rmtree(self.folder / "trace.dir", ignore_errors=True)
        self.record(program, status=status)

    def locals_by_function(self, *flags):
        """Of every thread, and of inlined calls too. The innermost call of a name wins."""
        found = {}
        for thread in self.calltrace_json("stack", "--json", "--values", *flags)["threads"]:
            for frame in thread["frames"]:
                for call in *frame.get("inlined", []), frame:
                    found.setdefault(call["fn"], call.get("locals"))
        return found

    def locals_at_crash(self, source, *flags, compiler="gcc"):
        self.run_program(self.compile(FOLDER / source, "-g", *flags, compiler=compiler))
        return self.locals_by_function()

    def assert_has(self, found, wanted):
        self.assertEqual({name: found.get(name, "<missing>") for name in wanted}, wanted)


class Kinds(LocalsCase):
    def test_c(self):
        formats = [("gcc", "-O0", "-gdwarf-4"), ("clang", "-O0", "-gdwarf-4"),
                   ("gcc", "-O0", "-gdwarf-2"), ("gcc", "-O0", "-fdebug-types-section"),
                   ("gcc", "-O0", "-fno-asynchronous-unwind-tables", "-gz"),
                   ("gcc", "-O0", "-static")]
        for compiler, *flags in BUILDS + formats:
            with self.subTest(compiler=compiler, flags=flags):
                found = self.locals_at_crash("kinds.c", *flags, compiler=compiler)["hold"]
                self.assert_has(found, C_KINDS)
                self.assertNotIn("later", found)
                if "-O0" in flags:
                    first = {"id": 1, "label": "first", "next": ADDRESS}
                    self.assertEqual(found,
                                     dict(C_KINDS, count=4, head=first, varying=[0, 1, 4, 9]))

    def test_split_dwarf(self):
        for compiler, level in BUILDS:
            for version in "-gdwarf-4", "-gdwarf-5":
                with self.subTest(compiler=compiler, level=level, version=version):
                    unit = self.compile(FOLDER / "kinds.c", "-c", "-g", "-gsplit-dwarf", version,
                                        level, compiler=compiler, output="kinds.o")
                    self.run_program(self.compile(unit, compiler=compiler))
                    self.assert_has(self.locals_by_function()["hold"], C_KINDS)

    def assert_library(self, *flags, compiler):
        found = self.locals_at_crash("library.cc", "-std=c++17", *flags,
                                     compiler=compiler)["Derived::hold"]
        self.assertIsNone(found.pop("unmade", None))
        self.assertEqual(found, LIBRARY_KINDS)

    def test_libstdcxx_with_gcc(self):
        for flags in ["-O0"], ["-O2"], ["-D_GLIBCXX_USE_CXX11_ABI=0", "-fdebug-types-section"]:
            with self.subTest(flags):
                self.assert_library(*flags, compiler="gcc")

    def test_libstdcxx_with_clang(self):
        for level in "-O0", "-O2":
            with self.subTest(level):
                self.assert_library(level, compiler="clang")

    def test_libcxx(self):
        self.need("clang++")
        flags = os.environ.get("LIBCXX_FLAGS", "-stdlib=libc++").split()
        probe = self.write("probe.cc", "#include <string>\nint main() {}\n")
        if self.command("clang++", probe, *flags, status=None).returncode:
            self.skipTest("libc++ is not installed")
        for level in "-O0", "-O2":
            with self.subTest(level):
                self.assert_library(level, *flags, compiler="clang")

    def test_rust(self):
        self.need("rustc")
        for level in "0", "2":
            with self.subTest(level):
                self.command("rustc", "-g", f"-Copt-level={level}", FOLDER / "kinds.rs")
                self.run_program("./kinds")
                self.assertEqual(self.locals_by_function()["kinds::hold"], RUST_KINDS)

    def test_rust_arguments_that_are_passed_by_address(self):
        self.need("rustc")
        source = self.write("take.rs", """
            fn take(n: i32, s: &str, pair: (u8, u8), owned: String, list: Vec<i32>) -> usize {
                n as usize + s.len() + pair.0 as usize + owned.len() + list.len()
            }
            fn main() { take(3, "hi", (1, 2), "mine".to_string(), vec![5]); }
            """)
        self.command("rustc", "-g", source)
        self.run_program("./take", 0)
        call, = support.find_calls(self.tree("--values", "--root", "take::take"), "take::take")
        self.assertEqual(call["detail"],
                         {"n": 3, "s": "hi", "pair": [1, 2], "owned": "mine", "list": [5]})

    def test_a_frame_with_no_variables_in_dwarf_has_no_key(self):
        for flag in "-g0", "-g1":
            with self.subTest(flag):
                self.assertIsNone(self.locals_at_crash("kinds.c", "-g0", flag)["hold"])


class Places(LocalsCase):
    def ask_gdb(self, program):
        self.need("gdb")
        printed = self.command("gdb", "-batch", "-nx", "-x", FOLDER / "ask_gdb.py", "-ex", "run",
                               "-ex", "python print_frames()", program).stdout
        return json.loads(printed.splitlines()[-1])

    def test_values_are_those_that_gdb_prints(self):
        # Without -fno-ipa-ra gcc keeps values in registers that only the callee's code shows to be
        # safe. gdb takes every register to be.
        for compiler, *flags in [("gcc", "-O0"), ("clang", "-O0"), ("gcc", "-O1"),
                                 ("gcc", "-O2", "-fno-ipa-ra"), ("clang", "-O2"),
                                 ("gcc", "-O2", "-fno-ipa-ra", "-gdwarf-4"),
                                 ("gcc", "-O2", "-fno-ipa-ra", "-gsplit-dwarf"),
                                 ("clang", "-O2", "-gdwarf-4")]:
            with self.subTest(compiler=compiler, flags=flags):
                ours = self.locals_at_crash("moving.c", *flags, compiler=compiler)
                theirs = self.ask_gdb(self.folder / "moving")
                self.assertLessEqual(set(theirs), set(ours))
                ours = dict(leaves({name: ours[name] for name in theirs}))
                theirs = dict(leaves(theirs))
                self.assertGreater(len(theirs), 35)
                if compiler == "clang" and "-O2" in flags:
                    # One lies in a register that the call overwrites, and clang gives half of the
                    # other. gdb makes a value of both.
                    for path in {"/inner/sum", "/outer/pair/second"} - set(ours):
                        theirs.pop(path, None)
                self.assertEqual(ours, theirs)

    def test_what_is_not_null_is_true(self):
        truth = dict(leaves(self.locals_at_crash("moving.c", "-O0")))
        for compiler, *flags in ("gcc", "-O2"), ("gcc", "-O3", "-flto"), ("clang", "-O3"):
            with self.subTest(compiler=compiler, flags=flags):
                found = self.locals_at_crash("moving.c", *flags, compiler=compiler)
                known = {path: value for path, value in leaves(found)
                         if not path.startswith("/_")}
                self.assertGreater(len(known), 15)
                self.assertEqual(known, {path: truth.get(path) for path in known})

    def test_a_caller_tells_the_arguments_that_its_callee_forgot(self):
        found = self.locals_at_crash("moving.c", "-O2", "-fno-ipa-ra")
        self.assertEqual(found["forgetful"], {"passed": 15, "constant": 77})

    def test_but_not_if_tail_calls_may_have_come_back(self):
        source = self.write("again.c", """
            volatile int *nowhere, sink;
            __attribute__((noipa)) void crash(void) { *nowhere = 1; }
            __attribute__((noipa)) void back(int n);
            __attribute__((noipa)) void forth(int n) {
                if (n > 3) { back(n - 1); return; }
                crash();
                sink = 1;
            }
            void back(int n) { forth(n); }
            int main(void) { forth(5); return sink; }
            """)
        self.assertEqual(self.locals_at_crash(source, "-O2")["forth"], {"n": None})

    def test_a_slot_that_nothing_stores_to_is_null(self):
        self.assertIsNone(self.locals_at_crash("kinds.c", "-O2")["main"]["shape"])

    def test_only_the_ends_of_an_overflow_have_locals(self):
        source = self.write("deep.c", "int down(int n) { return down(n + 1) + 1; }\n"
                                      "int main(void) { return down(0); }\n")
        self.run_program(self.compile(source, "-g"))
        thread, = self.calltrace_json("stack", "--json", "--values")["threads"]
        calls = [frame for frame in reversed(thread["frames"]) if frame["fn"] == "down"]
        known = {depth: call["locals"]["n"] for depth, call in enumerate(calls) if "locals" in call}
        self.assertLessEqual({0, 900, len(calls) - 1000, len(calls) - 1}, set(known))
        self.assertLessEqual(len(known), 2000)
        # The last call may not have stored its argument.
        self.assertIn(known.pop(len(calls) - 1), (None, len(calls) - 1))
        self.assertEqual(list(known), list(known.values()))

    def test_go_has_an_older_form_for_locations(self):
        go = os.environ.get("GO", "go")
        self.need(go)
        self.write("stop.go", """package main
            import "syscall"
            func stop(n int) int { k := n * 3
                syscall.Exit(0)
                return k }
            func main() { stop(4) }
            """)
        self.command(go, "build", "-gcflags=-N -l", "stop.go")
        self.run_program("./stop", 0)
        self.assert_has(self.locals_by_function()["main.stop"], {"n": 4, "k": 12})

    def test_other_threads_signals_and_libraries(self):
        for model in "global-dynamic", "initial-exec":
            with self.subTest(model):
                self.compile(FOLDER / "shared.cc", "-g", "-shared", "-fPIC", f"-ftls-model={model}",
                             output="libshared.so")
                found = self.locals_at_crash("places.c", "-O2", FOLDER / "hidden.c", "-pthread",
                                             "-L.", "-lshared", f"-Wl,-rpath,{self.folder}")
                self.assertEqual(found["crash_with"], {"number": 4, "calls": 51, "per_thread": 34,
                                                       "padding": "padding"})
                self.assertEqual(found["fault"], {"hidden": {"code": 12}, "interrupted": 2.5})
                self.assertEqual(found["spin"]["parked"], 5.0)

    def test_a_local_is_left_out_until_it_is_declared(self):
        text = (FOLDER / "declared.cc").read_text().splitlines()
        line = {mark: number for number, row in enumerate(text, 1)
                for mark in re.findall(r"// <(\w+)>", row)}
        early = {"total": 5, "list": [3, 4]}
        late = dict(early, unset=1, spread=77)
        wanted = {
            f"declared.cc:{line['first']}": {},
            f"declared.cc:{line['list']}": {"total": 5},
            f"declared.cc:{line['inner']}#2": dict(late, spread=37, item=4),
            f"declared.cc:{line['hidden']}#2": dict(late, spread=37, item=4, total=40),
            f"declared.cc:{line['next']}#3": dict(late, i=7),
            f"declared.cc:{line['last']}": dict(late, spread=85),
        }
        for compiler in "gcc", "clang":
            self.run_program(self.compile(FOLDER / "declared.cc", "-g", compiler=compiler), 0)
            for where, variables in wanted.items():
                with self.subTest(compiler=compiler, where=where):
                    self.assertEqual(self.locals_by_function("--at", where)["main"], variables)
            for call in "next#1", "next#2":
                with self.subTest(compiler=compiler, where=call):
                    self.assertEqual(set(self.locals_by_function("--at", call)["main"]),
                                     {"total", "list", "unset"})
