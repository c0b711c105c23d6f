"""The options that choose a part of a tree, its other formats, and its warnings."""

import json
from collections import Counter

import support

PROGRAM = r"""
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
void a(void) {}
void b(void) {}
void pair(void) { a(); b(); }
void left(void) { a(); }
void right(void) { a(); a(); }
void down(int n) { if (n) down(n - 1); }
void wide(int n) { while (n--) { a(); down(n % 5); } }
ucontext_t home, away;
char stack[65536];
void fiber(void) { b(); swapcontext(&away, &home); pair(); }
void fibers(void) {
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    away.uc_link = &home;
    makecontext(&away, fiber, 0);
    swapcontext(&home, &away);
    swapcontext(&home, &away);
}
void split(void) { if (!fork()) { pair(); _exit(0); } wait(0); }
void small(void) { for (int i = 0; i < 3; i++) pair(); left(); right(); right(); }
int main(int argc, char **argv) {
    small();
    fibers();
    split();
    down(atoi(argv[1]));
    wide(atoi(argv[2]));
    access("odd\033[2J;\n\377", F_OK);
}
"""


def nodes(tree: support.Json) -> list[support.Json]:
    """Every node below, in order, the inherited too."""
    return [node for call in support.calls_of(tree) for node in (call, *nodes(call))]


def accounted(node: support.Json) -> int:
    """The calls that are shown, and those that are said to be omitted."""
    own = "fn" in node and not node.get("inherited")
    below = sum(map(accounted, node.get("threads", node.get("calls", []))))
    return (own + node.get("omitted", 0) + below) * node.get("repeat", 1)


class Recorded(support.TestCase):
    def prepare(self, depth: int = 30, width: int = 200) -> None:
        program = self.compile(self.write("prog.c", PROGRAM), "-O0", "-g")
        self.record(program, str(depth), str(width))

    def lines(self, *flags: str) -> list[str]:
        return self.calltrace("tree", *flags).stdout.decode().splitlines()


class Selection(Recorded):
    def test_hidden_calls_leave_their_children_which_fold(self) -> None:
        self.prepare()
        tree = self.tree("--root", "small", "--hide", "left", "--hide", "ri*", "--hide", "pair")
        children = support.calls_of(tree)[0]["calls"]
        self.assertEqual([(call["fn"], call.get("repeat", 1)) for call in children],
                         [("a", 1), ("b", 1)] * 3 + [("a", 5)])
        self.assertEqual(tree["select"], {"root": ["small"], "hide": ["left", "ri*", "pair"]})

    def test_only_agrees_with_the_whole_tree(self) -> None:
        self.prepare()
        whole = self.tree()
        own = {call["fn"] for call in nodes(whole) if "prog.c:" in call.get("src", "")}
        for glob in ("prog.c", "pro*.c"):
            self.assertEqual(support.outline(self.tree("--only", glob), module="prog"),
                             support.outline(whole, module="prog", names=own))
        self.assertEqual(support.outline(self.tree("--only", "prog")),
                         support.outline(whole, module="prog"))
        self.assertEqual(support.outline(self.tree("--only", "[ab]", "--only", "fiber")),
                         support.outline(whole, names={"a", "b", "fiber"}))
        self.assertEqual({call["kind"] for call, _ in
                          support.walk(self.tree("--only", "kind:syscall"))}, {"syscall"})

    def test_roots_nest_and_outlast_only(self) -> None:
        self.prepare(depth=2, width=0)
        self.assertEqual(support.outline(self.tree("--root", "down", "--root", "left")),
                         "left(a),down(down(down))")
        self.assertEqual(support.outline(self.tree("--root", "small", "--only", "b")),
                         "small(b,b,b)")
        self.assertEqual(support.outline(self.tree("--root", "prog:left", "--root", "libc*:pair")),
                         "left(a)")

    def test_depth_counts_what_it_cuts(self) -> None:
        self.prepare()
        self.assertEqual(self.lines("--root", "small", "--depth", "2", "--thread", "1",
                                    "--format", "folded"),
                         ["small 1", "small;pair 9", "small;left 2", "small;right 6"])
        total = accounted(self.tree())
        for depth in (1, 2, 5, 20):
            flags = ("--depth", str(depth))
            self.assertEqual(accounted(self.tree(*flags)), total)
            rows = map(json.loads, self.lines(*flags, "--format", "jsonl"))
            self.assertEqual(max(row["depth"] for row in rows), depth)

    def test_an_overview_fits_and_accounts_for_every_call(self) -> None:
        self.prepare(width=3000)
        whole = self.tree()
        for limit in (1, 2, 3, 10, 100, 1000, 5000):
            for more in ((), ("--depth", "7")):
                tree = self.tree("--max-nodes", str(limit), *more)
                self.assertLessEqual(len(nodes(tree)), limit)
                self.assertEqual(accounted(tree), accounted(whole))
        overview = self.tree("--max-nodes", "1000")
        self.assertGreater(len(nodes(overview)), 500)
        self.assertLessEqual({"small", "wide", "access"}, set(support.count_calls(overview)))
        self.assertEqual(self.tree("--max-nodes", str(2**64 - 1))["threads"], whole["threads"])

    def test_stats_count_what_the_tree_shows(self) -> None:
        self.prepare()
        for flags in ((), ("--thread", "1.1"), ("--depth", "5"), ("--max-nodes", "300"),
                      ("--root", "main", "--hide", "libc.so*")):
            counts: Counter[str] = Counter()
            for row in self.calltrace_json("stats", "--json", *flags)["functions"]:
                counts[support.name_of(row)] += row["calls"]
            self.assertEqual(counts, support.count_calls(self.tree(*flags)))

    def test_deep_recursion(self) -> None:
        self.prepare(depth=100000, width=0)
        for flags, calls in ((("--only", "down"), 100001),
                             (("--root", "down", "--depth", "90000"), 90000),
                             (("--root", "down", "--max-nodes", "90000"), 90000)):
            self.assertEqual(self.calltrace_json("stats", "--json", *flags)["calls"], calls)

    def test_mistakes_are_named(self) -> None:
        self.prepare()
        for option, value, said in (("--thread", "7", b"no thread '7'"),
                                    ("--depth", "0", b"--depth needs at least 1"),
                                    ("--max-nodes", "x", b"--max-nodes needs a whole number"),
                                    ("--format", "xml", b'"xml"')):
            self.assertIn(said, self.calltrace("tree", option, value, status=2).stderr)
        self.assertIn(b"--root 'mian' matches nothing",
                      self.calltrace("tree", "--root", "mian").stderr)


class Formats(Recorded):
    def test_text(self) -> None:
        self.prepare()
        lines = self.lines("--format", "text", "--root", "small", "--depth", "2", "--thread", "1")
        self.assertRegex(lines[0], r"^thread 1 \(exec\): .*prog 30 200$")
        self.assertEqual([line.split("  (")[0] for line in lines[1:]],
                         ["  small", "    pair ×3 [2 omitted]", "    left [1 omitted]",
                          "    right ×2 [2 omitted]"])
        self.assertIn("  access odd\\x1b[2J;\\x0a\ufffd = ENOENT  (syscall)",
                      self.lines("--format", "text", "--only", "kind:syscall"))

    def test_rows_name_their_parents(self) -> None:
        self.prepare()
        rows = [json.loads(line) for line in self.lines("--format", "jsonl")]
        by_id = {None: {"depth": 0}} | {row["id"]: row for row in rows}
        self.assertEqual([row["fn"] for row in rows],
                         [call["fn"] for call in nodes(self.tree())])
        self.assertEqual(sum(row["times"] for row in rows), accounted(self.tree()))
        for row in rows:
            self.assertEqual(by_id[row["parent"]]["depth"], row["depth"] - 1)

    def test_folded_stacks_are_distinct_and_add_up(self) -> None:
        self.prepare()
        stacks = [line.rsplit(" ", 1) for line in self.lines("--format", "folded")]
        self.assertEqual(len(dict(stacks)), len(stacks))
        self.assertEqual(sum(int(calls) for _, calls in stacks), accounted(self.tree()))

    def test_folded_names_stay_one_frame(self) -> None:
        self.record(self.compile(self.write(
            "odd.c", 'void f(void) __asm__("\\"x;y\\033\\""); void f(void) {}\n'
                     "int main(void) { f(); }\n"), "-O0", compiler="clang"))
        self.assertRegex(self.lines("--format", "folded", "--root", "main")[1],
                         r'^main;"?x,y\\x1b"? 1$')

    def test_a_timeline_lasts_one_tick_a_call(self) -> None:
        self.prepare()
        events = self.tree("--format", "perfetto")["traceEvents"]
        self.assertIn("logical time", events[0]["args"]["name"])
        phases = Counter(event["ph"] for event in events)
        self.assertEqual(phases["B"], phases["E"])
        ends = {event["tid"]: event["ts"] for event in events if event["ph"] == "E"}
        self.assertEqual(sum(ends.values()), accounted(self.tree()))


class Warnings(Recorded):
    def test_depth(self) -> None:
        self.prepare()
        self.assertEqual(self.calltrace("tree", "--depth", "24").stderr, b"")
        self.assertEqual(self.calltrace("tree", "--format", "jsonl").stderr, b"")
        self.assertRegex(self.calltrace("tree", "--depth", "25").stderr,
                         rb"\Acalltrace: .*fx.*--depth 24.*\n\Z")

    def test_size(self) -> None:
        self.prepare(width=300000)
        self.assertRegex(self.calltrace("tree", "--depth", "24").stderr,
                         rb"\Acalltrace: .*50 MB.*--max-nodes.*\n\Z")
