"""The diff falls back into step, and reports each edit once."""
from __future__ import annotations

import copy
import os
import random
import subprocess

import diff_support
import support
from diff_support import LIBC, brief, call, syscall, thread, tree
from support import Json

MEMORY_LIMIT_KB = 512 * 1024


def leaves(text: str) -> list[Json]:
    """`a b*3` is a call of a, and three of b."""
    parts = (word.partition("*") for word in text.split())
    return [call(name, repeat=int(count or 1)) for name, _, count in parts]


def main(*calls: Json) -> Json:
    return tree(call("main", *calls))


def orders(count: int, *refunded: int) -> list[Json]:
    return [call("settle", call("refund" if order in refunded else "charge"),
                 call("air" if order % 3 else "sea")) for order in range(count)]


class Lists(diff_support.TestCase):
    def test_small_edits(self):
        cases = [
            ("a b c", "a x c", [("replaced", "b", "x")]),
            ("a b c", "a c", [("only_a", "b", None)]),
            ("a", "x y a", [("only_b", None, "x")]),
            ("", "x y", [("only_b", None, "x")]),
            ("p q", "p x q y q", [("only_b", None, "x")]),
            ("a*5 z", "a*9 z", [("repeat", "a", "a")]),
            ("a*5 y", "a*9 z", [("repeat", "a", "a"), ("replaced", "y", "z")]),
            ("y a*5", "z a*9", [("replaced", "y", "z"), ("repeat", "a", "a")]),
            ("a*100 z", "a*50 x a*49 z", [("replaced", "a", "x")]),
            ("a*100 z", "a*50 x y a*48 z", [("replaced", "a", "x")]),
            ("a*100 z", "a*99 x z", [("replaced", "a", "x")]),
            ("a*100 z", "x a*99 z", [("replaced", "a", "x")]),
            ("a*100 z", "a*50 x a*50 z", [("only_b", None, "x")]),
            ("a*100 z", "a*50 x a*20 x a*28 z", [("replaced", "a", "x")] * 2),
            ("a*100 z", "a*50 x a*20 x a*30 z", [("only_b", None, "x")] * 2),
            ("a*100 z a*5", "z a*5", [("only_a", "a", None)]),
            ("a b a " * 20 + "z", "a b a " * 50 + "z", [("only_b", None, "a")]),
            ("a b c " * 40, "a b c " * 20 + "c " + "a b c " * 20, [("repeat", "c", "c")]),
            ("a b c d " * 40, "a b c d " * 20 + "d2 " + "a b c d " * 20, [("only_b", None, "d2")]),
            (f"a*{10**18} z", f"a*{10**17} x a*{9 * 10**17 - 1} z", [("replaced", "a", "x")]),
        ]
        mirrored = {"only_a": "only_b", "only_b": "only_a"}
        for left, right, wanted in cases:
            with self.subTest(left=left[:30], right=right[:30]):
                a, b = main(*leaves(left)), main(*leaves(right))
                self.assertEqual(self.changes(a, b), [("main", *each) for each in wanted])
                self.assertEqual(self.changes(b, a), [("main", mirrored.get(change, change), y, x)
                                                      for change, x, y in wanted])

    def test_a_changed_call_in_a_periodic_loop(self):
        for changed in (0,), (1500,), (1501,), (1502,), (2999,), (1500, 1501), (1500, 1504, 1510):
            with self.subTest(changed=changed):
                found = self.diff(main(*orders(3000), call("audit", repeat=5)),
                                  main(*orders(3000, *changed), call("audit", repeat=900)))
                self.assertEqual([brief(each) for each in found["differences"]],
                                 [("main/settle", "replaced", "charge", "refund")] * len(changed)
                                 + [("main", "repeat", "audit", "audit")])
                self.assertEqual([found["differences"][-1][side]["repeat"] for side in "ab"],
                                 [5, 900])

    def test_many_changed_turns_are_each_paired(self):
        found = self.diff(main(*orders(3000)), main(*orders(3000, *range(600, 1500))))
        self.assertEqual({brief(each) for each in found["differences"]},
                         {("main/settle", "replaced", "charge", "refund")})
        self.assertEqual(sum(each.get("times", 1) for each in found["differences"]), 900)

    def test_a_loop_that_ran_far_longer_is_one_difference(self):
        turn = leaves("fetch work*2 store")
        tail = [call(f"step{number}") for number in range(40)]
        found = self.diff(main(*turn * 50, call("finish", call("x")), *tail),
                          main(*turn * 60050, call("finish", call("y")), *tail))["differences"]
        self.assertEqual([brief(each) for each in found],
                         [("main", "only_b", None, "fetch"), ("main/finish", "replaced", "x", "y")])
        self.assertEqual(found[0]["block"], {"a": 0, "b": 240000})

    def test_a_large_call_outweighs_a_leaf_that_moved(self):
        body = [call(f"step{number}") for number in range(50)]
        self.assertIn(("main/big", "only_b", None, "x"),
                      self.changes(main(call("tiny"), call("big", *body)),
                                   main(call("big", *body, call("x")), call("tiny"))))

    def test_only_the_innermost_ending_is_reported(self):
        def run(**keys):
            return tree(call("main", call("f", call("g", **keys), **keys), **keys))
        self.assertEqual(self.changes(run(), run(end="open")), [("main/f", "result", "g", "g")])

    def test_threads_pair_by_id(self):
        a = tree(threads=[thread("1", call("f")), thread("1.1", call("g"))])
        b = tree(threads=[thread("1.2", call("h")), thread("1.1", call("x")),
                          thread("1", call("f"))])
        self.assertEqual([(each["thread"], each["change"])
                          for each in self.diff(a, b)["differences"]],
                         [("1.1", "replaced"), ("1.2", "only_b")])

    def write_chains(self, depth: int) -> None:
        for name in "ab":
            calls = '{"fn":"down","calls":[\n' * depth + f'{{"fn":"{name}"}}' + "]}" * depth
            self.write(f"{name}.json",
                       f'{{"calltrace":1,"threads":[{{"thread":"1","calls":[{calls}]}}]}}')

    def test_a_million_levels_take_little_memory(self):
        self.write_chains(1_000_000)
        with subprocess.Popen([support.CALLTRACE, "diff", "a.json", "b.json"], cwd=self.folder,
                              stdout=subprocess.PIPE) as process:
            text = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(status), 1)
        self.assertIn(b"999980 calls deeper", text)
        self.assertLess(usage.ru_maxrss, MEMORY_LIMIT_KB)

    def test_any_depth(self):
        depth = 200_000
        self.write_chains(depth)
        found = self.calltrace_json("diff", "--json", "a.json", "b.json", status=1)
        self.assertEqual([len(each["path"]) for each in found["differences"]], [depth])
        self.assertIn("199980 calls deeper",
                      self.calltrace("diff", "a.json", "b.json", status=1).stdout.decode())


def random_calls(rng: random.Random, depth: int, names: int) -> list[Json]:
    calls = []
    for _ in range(rng.choice([1, 2, 5, 60 if depth > 1 else 8])):
        children = random_calls(rng, depth - 1, names) if depth and rng.random() < 0.3 else []
        calls.append(call(f"f{rng.randrange(names)}", *children, repeat=rng.choice([1, 1, 1, 4])))
    return calls


def refolded(rng: random.Random, calls: list[Json]) -> list[Json]:
    """The same calls, with repeats split at random and noise put among them."""
    result = []
    for node in calls:
        left = node["repeat"]
        while left:
            count = rng.randint(1, left)
            left -= count
            twin = {**node, "repeat": count, "calls": refolded(rng, node.get("calls", []))}
            if rng.random() < 0.2:
                twin = call("_dl_init", {**twin, "repeat": 1}, repeat=count,
                            module=diff_support.LOADER)
            result += [twin] + [syscall("mmap")] * (rng.random() < 0.2)
    return result


def edit(rng: random.Random, calls: list[Json], path: str, made: list[tuple]) -> None:
    """Edits every eighth call or so, in place, and notes what the diff must say."""
    edited = []
    for index, node in enumerate(calls):
        name, new = node["fn"], f"new{len(made)}"
        kind = rng.choice(["replaced", "only_a", "only_b", "repeat", "inside", "inside"])
        if index % 8 != 1 or index + 1 == len(calls):
            edited.append(node)
        elif kind == "inside":
            edit(rng, node.get("calls", []), f"{path}/{name}", made)
            edited.append(node)
        else:
            block = [call(new), *[call(f"{new}.{n}") for n in range(rng.choice([0, 3, 100]))]]
            replacement, a, b = {"replaced": (block, name, new), "only_a": ([], name, None),
                                 "only_b": ([*block, node], None, new),
                                 "repeat": ([{**node, "repeat": 7}], name, name)}[kind]
            edited += replacement
            made.append((path, kind, a, b))
    calls[:] = edited


class Properties(diff_support.TestCase):
    def test_a_tree_equals_itself_however_it_is_folded(self):
        for seed in range(40):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                calls = random_calls(rng, 3, names=3)
                self.assert_same(main(*calls), main(*refolded(rng, calls)))

    def test_the_edits_are_the_ones_reported(self):
        total = 0
        for seed in range(60):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                calls = random_calls(rng, 3, names=10**9)
                changed, made = copy.deepcopy(calls), []
                edit(rng, changed, "main", made)
                found = self.diff(main(*refolded(rng, calls)), main(*changed), status=bool(made))
                self.assertEqual([brief(each) for each in found["differences"]], made)
                total += len(made)
        self.assertGreater(total, 100)

    def test_one_edit_among_few_names_is_one_difference(self):
        for seed in range(150):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                calls = [call(f"f{rng.randrange(4)}") for _ in range(rng.choice([10, 100, 1000]))]
                at = rng.randrange(len(calls))
                block = [call("new"), *calls[:rng.choice([0, 2, 9])], call("new2")]
                changed = calls[:at] + block + calls[at:]
                self.assertEqual(len(self.changes(main(*calls), main(*changed))), 1)

    def test_the_differences_account_for_every_call(self):
        for seed in range(150):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                a, b = ([call(f"f{rng.randrange(3)}", module=LIBC)
                         for _ in range(rng.choice([1, 6, 300]))] for _ in range(2))
                surplus = 0
                for each in self.diff(main(*a), main(*b), status=a != b)["differences"]:
                    sizes = each.get("block") or {
                        side: each[side].get("repeat", 1) if each[side] else 0 for side in "ab"}
                    surplus += sizes["a"] - sizes["b"]
                self.assertEqual(surplus, len(a) - len(b))
