"""Names, sources and counts for code that a compiler, a linker or the program has rearranged."""
import json
import os
import re

import support

FOLDED = """\
#ifndef ONLY_SECOND
KEEP int first(int *cells)
{
    return cells[0] * 7 + cells[1];
}
#endif
#ifndef ONLY_FIRST
KEEP int second(int *slots)
{
    return slots[0] * 7 + slots[1];
}
int first(int *);
int main(int count, char **words)
{
    int pair[2] = { count, 2 };
    return (count > 5 ? first(pair) : 0) + second(pair) + second(0);
}
#endif
"""
FOLDED_CLASSES = """\
struct Apple { int size; Apple(int); };
struct Berry { int size; Berry(int); };
__attribute__((noinline)) Berry::Berry(int n) : size(n * 7) {}
__attribute__((noinline)) Apple::Apple(int n) : size(n * 7) {}
namespace {
__attribute__((noipa)) int weigh(int n) { return n * 9 + 1; }
__attribute__((noipa)) int price(int n) { return n * 9 + 1; }
}
int main(int n, char **) { return weigh(Berry(n).size) - price(Apple(n).size); }
"""
SPLIT_FUNCTION = """\
#include <stdio.h>
#include <stdlib.h>
__attribute__((noipa)) int note(int n) { if (n == 666) abort(); return 0; }
int audit(int n)
{
    if (__builtin_expect(n < 100, 1))
        return 0;
    for (int i = 0; i < n % 3; i++) { printf("a%d", i); printf("b%d", n); printf("c%d", n * i); }
    printf("d%d", n); printf("e%d", n + 1); puts("f"); fflush(stdout);
    return note(n) + n;
}
__attribute__((noipa)) int twice(int n) { return audit(n) + audit(n + 1); }
int (*volatile whole)(int) = audit;
int main(int count, char **words)
{
    for (int i = 0; i < 3; i++)
        whole(100 + i);
    whole(1);
    twice(100);
    return count > 1 && whole(666);
}
"""
TREE_WALK = """\
struct node { struct node *left, *right; } nodes[7];
__attribute__((noipa)) void visit(struct node *node) {}
static void walk(struct node *node)
{
    if (!node)
        return;
    walk(node->left);
    visit(node);
    walk(node->right);
    visit(node);
}
void (*volatile whole)(struct node *) = walk;
void both(struct node *node) { walk(node); walk(node + 1); }
int main(void)
{
    for (int i = 0; i < 3; i++)
        nodes[i] = (struct node){ &nodes[2 * i + 1], &nodes[2 * i + 2] };
    whole(nodes);
}
"""
MIDDLE = r"""
__asm__(".text\n.type outer, @function\nouter: nop; nop; nop; ret\n.size outer, . - outer");
void outer(void);
void (*volatile inside)(void);
int main(void)
{
    outer();
    inside = (void (*)(void))((char *)outer + 2);
    inside();
}
"""
TILL = """\
#include <stdlib.h>
#include "rate.h"
__attribute__((noinline)) int refund(int pence, const char *why)
{
    if (pence < 0)
        abort();
    return pence + *why;
}
"""
SHOP = """\
int refund(int, const char *);
extern int (*rate_of)(short);
int main(void) { refund(250 + rate_of(0), "torn"); return refund(-1, "odd") + 1; }
"""
RATE = "\nstatic int rate(short band) { return band; }\nint (*rate_of)(short) = rate;\n"
CGO = """\
package main

// static int three(void) { return 3; }
import "C"

//go:noinline
func step(n int) int { return n + 1 }

func main() { println(step(step(int(C.three())))) }
"""
ABORTED = 134
CRASHED = 139


class Names(support.TestCase):
    def stack(self):
        """The frames of the last stack that have a line in the program's own sources."""
        return re.findall(r"^  (\S+) +at (?:\S*/)?((?:prog|mover|till|shop)\.c:\d+)",
                          self.calltrace("stack").stdout.decode(), re.MULTILINE)


class Folded(Names):
    def build(self, linker, *sources, compiler="gcc", flags=()):
        self.need(compiler, f"ld.{linker}")
        self.command(compiler, "-g", "-O1", "-ffunction-sections", f"-fuse-ld={linker}",
                     "-Wl,--icf=all", "-DKEEP=__attribute__((noinline))", *flags, *sources,
                     "-o", "prog")

    def check(self, line=2):
        self.record("./prog", status=CRASHED)
        call = support.find_calls(self.tree("--values"), "first")[0]
        self.assertEqual((call["also"], call["src"], list(call["args"])),
                         (["second"], f"prog.c:{line}", ["cells"]))
        self.assertIn(("first", f"prog.c:{line + 2}"), self.stack())

    def test_the_name_the_source_and_the_lines_are_one_functions(self):
        lines = FOLDED.splitlines(keepends=True)
        swapped = "".join(lines[6:] + lines[:6])
        for linker in ("gold", "lld"):
            for source, line in ((FOLDED, 2), (swapped, 14)):
                with self.subTest(linker=linker, line=line):
                    self.write("prog.c", source)
                    self.build(linker, "prog.c")
                    self.check(line)

    def test_functions_of_different_units(self):
        self.write("prog.c", FOLDED)
        self.write("a.c", '#define ONLY_FIRST\n#include "prog.c"\n')
        self.write("b.c", '#define ONLY_SECOND\n#include "prog.c"\n')
        for linker in ("gold", "lld"):
            for sources in (("a.c", "b.c"), ("b.c", "a.c")):
                for compiler, flags in (("gcc", []), ("clang", ["-gsplit-dwarf"])):
                    with self.subTest(linker=linker, sources=sources, compiler=compiler):
                        self.build(linker, *sources, compiler=compiler,
                                   flags=[*flags, "-fno-asynchronous-unwind-tables"])
                        self.check()

    def test_constructors_and_static_functions(self):
        self.write("prog.cc", FOLDED_CLASSES)
        for linker, static in (("gold", ("prog.cc:6", "weigh", "price")),
                               ("lld", ("prog.cc:7", "price", "weigh"))):
            with self.subTest(linker=linker):
                self.build(linker, "prog.cc", compiler="g++")
                self.record("./prog")
                self.assertEqual({(call["src"], *(name.split("::")[-1]
                                                  for name in (call["fn"], *call["also"])))
                                  for call, _ in support.walk(self.tree("--only=prog.cc"))
                                  if call["fn"] != "main"},
                                 {("prog.cc:4", "Apple", "Berry"), static})

    def test_functions_that_gcc_has_folded(self):
        self.record(self.compile(self.write("prog.c", """\
            __attribute__((noinline)) static int zed(int *v) { return v[0] * 7 + v[1]; }
            __attribute__((noinline)) static int abe(int *w) { return w[0] * 7 + w[1]; }
            int one[2], two[2];
            int main(void) { return zed(one) + abe(two) + zed(two) + abe(one); }"""),
                                 "-g", "-O2", "-fno-ipa-sra"))
        call = support.find_calls(self.tree(), "abe")[0]
        self.assertEqual((os.path.basename(call["src"]), call["also"]), ("prog.c:2", ["zed"]))
        self.assertNotIn(b"prog.c:1", self.calltrace("stats", "--blocks").stdout)

    def test_any_name_selects_it_and_every_listing_shows_them(self):
        self.write("prog.c", FOLDED)
        self.build("lld", "prog.c")
        self.record("./prog", status=CRASHED)
        self.assertEqual(support.outline(self.tree("--only=prog:sec*")), "first,first")
        for words in (["stats"], ["tree", "--format=text"], ["stack"]):
            self.assertRegex(self.calltrace(*words).stdout, rb"first .*, also second")

    def test_a_long_list_is_cut_and_a_saved_tree_opens(self):
        self.write("prog.c", "".join(f"KEEP int f{i:02}(int n) {{ return n * 7; }}\n"
                                     for i in range(12))
                   + "int main(int n, char **words) { return f11(n) - 7; }\n")
        self.build("lld", "prog.c")
        self.record("./prog")
        call, = support.find_calls(self.tree("--root=f11"), "f00")
        self.assertEqual(call["also"], [f"f{i:02}" for i in range(1, 9)] + ["…"])
        self.write("tree.json", self.calltrace("tree").stdout)
        self.calltrace("diff", "tree.json", "trace.dir")

    def test_an_alias_has_the_source_of_its_target(self):
        self.record(self.compile(self.write("prog.c", """\
            int target(void) { return 0; }
            int alias(void) __attribute__((alias("target")));
            int main(void) { return alias(); }"""), "-g", "-static"))
        tree = self.tree()
        call, = support.find_calls(tree, "alias")
        self.assertEqual((os.path.basename(call["src"]), call["also"]), ("prog.c:1", ["target"]))
        self.assertEqual([name for call, _ in support.walk(tree) for name in call.get("also", [])
                          if name.startswith("_")], [])


class Parts(Names):
    def build(self, source, *flags):
        program = self.compile(self.write("prog.c", source), "-g", "-O2", *flags)
        self.assertIn(b".part.0", self.command("nm", program).stdout)
        return program

    def test_a_split_function_is_one_call(self):
        for flags in ([], ["-fno-optimize-sibling-calls"]):
            self.record(self.build(SPLIT_FUNCTION, *flags), "abort", status=ABORTED)
            for plain in ("", "all"):
                with self.subTest(flags=flags, plain=plain):
                    tree = self.tree(env={"CALLTRACE_PLAIN": plain})
                    self.assertEqual(support.outline(tree, names={"audit", "twice", "note"}),
                                     "audit(note),audit(note),audit(note),audit,"
                                     "twice(audit(note),audit(note)),audit(note)")
            self.assertEqual([frame for frame in self.stack() if frame[0] == "audit"],
                             [("audit", "prog.c:10")])
            self.assertEqual([(call["args"], call.get("ret")) for call in support.find_calls(
                self.tree("--values"), "audit")][:2], [({"n": 100}, 100), ({"n": 101}, 101)])

    def test_a_part_that_calls_itself_is_recursion(self):
        self.record(self.build(TREE_WALK, "--param=max-inline-recursive-depth-auto=0"))
        # The calls that find no node are inlined.
        self.assertEqual(support.outline(self.tree(), names={"walk"}),
                         "walk(walk(walk,walk),walk(walk,walk))")


class Places(Names):
    def test_a_call_into_the_middle_of_a_function(self):
        self.record(self.compile(self.write("prog.c", MIDDLE)))
        main, = support.find_calls(self.tree(), "main")
        self.assertEqual(support.outline(main), "outer,outer+2")

    def test_discarded_code_lends_no_lines(self):
        body = "".join(f"total += {i};\n" for i in range(900))
        self.write("prog.c", "volatile int total;\nint main(void)\n{\n"
                   "    for (int i = 0; i < 9; i++)\n        total += i;\n}\n"
                   f"void unused(void) {{\n{body}}}\n")
        for linker in ("bfd", "gold", "lld"):
            for compiler, version in (("gcc", 4), ("gcc", 5), ("clang", 5)):
                with self.subTest(linker=linker, compiler=compiler, version=version):
                    self.need(compiler, f"ld.{linker}")
                    self.command(compiler, f"-gdwarf-{version}", "-fPIE", "-pie", "prog.c",
                                 "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}",
                                 "-o", "prog")
                    self.record("./prog")
                    blocks = self.calltrace("stats", "--blocks", "--only=prog").stdout.decode()
                    lines = {int(line) for line in re.findall(r"prog\.c:(\d+)", blocks)}
                    self.assertTrue({4, 5} <= lines <= set(range(2, 7)), lines)
                    self.assertEqual({call["fn"] for call, _ in support.walk(self.tree())
                                      if call.get("src", "").startswith("prog.c")}, {"main"})

    def test_go_that_a_c_linker_has_placed(self):
        go = os.environ.get("GO", "go")
        self.need(go)
        is_new = int(re.search(rb"go1\.(\d+)", self.command(go, "version").stdout)[1]) >= 26
        for mode in ("exe", "pie") if is_new else ("exe",):
            with self.subTest(mode=mode):
                self.command(go, "build", "-ldflags=-s -w", f"-buildmode={mode}",
                             self.write("prog.go", CGO),
                             env={"GOCACHE": str(support.ROOT / "build/go-cache"), "CC": "gcc",
                                  "CGO_ENABLED": "1", "GOTOOLCHAIN": "local"})
                self.record("./prog")
                tree = self.tree()
                self.assertEqual(support.count_calls(tree)["main.step"], 2)
                self.assertEqual(support.find_calls(tree, "main.step")[0]["src"],
                                 f"{self.folder}/prog.go:7")


class MovedCode(Names):
    def build(self, *flags):
        self.compile("symbols/mover.c", "-shared", "-fPIC", "-DLIBRARY", "-Wl,-z,now",
                     output="libmover.so")
        return self.compile("symbols/mover.c", "-g", "-L.", "-lmover", "-Wl,-rpath,$ORIGIN", *flags)

    def test_names_stay_in_a_process_and_its_child(self):
        for way in ("remap", "refill"):
            for flags in ([], ["-no-pie", "-Wl,-z,noseparate-code"], ["-fuse-ld=lld"]):
                with self.subTest(way=way, flags=flags):
                    self.assert_replays(self.record(self.build(*flags), way, "0", status=ABORTED))
                    self.assertEqual([support.outline(thread, names={"serve", "finish"})
                                      for thread in self.tree()["threads"]],
                                     ["serve,serve,finish", "serve"])
                    self.assertEqual([name for name, _ in self.stack()],
                                     ["finish", "main", "main"])

    def test_names_stay_after_a_checkpoint(self):
        self.record_with_checkpoints(self.build(), "remap", "300000000", status=ABORTED)
        last = self.calltrace_json("info", "--json")["checkpoints"]
        start = max(point["id"] for point in last if point["thread"] == "1")
        window = self.calltrace("tree", f"--from={start}", "--format=text").stdout.decode()
        self.assertRegex(window, r"(?s)main \[open\] \[inherited\].*finish .*mover\.c.*abort")

    def test_other_code_in_its_place_is_not_named(self):
        self.record(self.build(), "replace", "0")
        main, = support.find_calls(self.tree(), "main")
        self.assertEqual([call.get("kind") for call, _ in support.walk(main)
                          if call.get("kind") == "jit" or call["fn"] == "spare"], [None, "jit"])


class SplitDwarf(Names):
    def build(self, *flags, compiler="gcc"):
        self.need(compiler)
        for name, text in (("till.c", TILL), ("shop.c", SHOP), ("rate.h", RATE)):
            self.write(name, text)
        self.command(compiler, "-g", "-gsplit-dwarf", *flags, "-c", "till.c", "shop.c")
        self.command(compiler, "till.o", "shop.o", "-o", "prog")
        self.record("./prog", status=ABORTED)

    def test_sources_lines_and_arguments(self):
        for compiler in ("gcc", "clang"):
            for flags in (["-gdwarf-4"], ["-gdwarf-5"], ["-gdwarf-4", "-O2", "-ffunction-sections"],
                          ["-gdwarf-5", "-O2", "-ffunction-sections", "-gz"]):
                with self.subTest(compiler=compiler, flags=flags):
                    self.build(*flags, compiler=compiler)
                    tree = self.tree("--values")
                    self.assertEqual([(call["src"], call["args"]) for name in ("rate", "refund")
                                      for call in support.find_calls(tree, name)[:1]],
                                     [("rate.h:2", {"band": 0}),
                                      ("till.c:3", {"pence": 250, "why": "torn"})])
                    self.assertEqual(self.stack(),
                                     [("refund", "till.c:6"), ("main", "shop.c:3")])

    def test_a_file_that_cannot_be_used_leaves_lines_and_a_warning(self):
        self.build()
        split = self.folder / "till.dwo"
        for make, fault in ((lambda: None, "cannot be opened"),
                            (lambda: os.mkfifo(split), "cannot be opened"),
                            (lambda: os.link(self.folder / "shop.dwo", split),
                             "cannot be read, or belongs to another build")):
            split.unlink(missing_ok=True)
            make()
            finished = self.calltrace("tree", "--values")
            self.assertIn(f"{split}, {fault}", finished.stderr.decode())
            self.assertEqual(support.find_calls(json.loads(finished.stdout), "refund")[0]["src"],
                             "till.c:4")
            self.assertIn(("refund", "till.c:6"), self.stack())
