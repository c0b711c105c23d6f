"""What the diff leaves out, what it lists as inputs, and when it will not say "same"."""
from __future__ import annotations

import diff_support
from diff_support import LIBC, LOADER, call, module, syscall, tree


def libc(name, *children, **keys):
    return call(name, *children, module=LIBC, **keys)


def read(path, data, **keys):
    return syscall("read", path=path, ret=1, data=data, **keys)


class Noise(diff_support.TestCase):
    def test_noise_is_left_out_and_counted(self):
        quiet = tree(call("init"), call("main", libc("qsort", call("order", repeat=4))))
        noisy = tree(
            call("_dl_start", syscall("openat", path="x"), libc("malloc"), call("init"),
                 module=LOADER),
            call("main", libc("qsort", libc("msort", call("order", repeat=2), syscall("brk"),
                                            repeat=2))))
        self.assertEqual(self.assert_same(quiet, noisy)["hidden"],
                         {"loader": 3, "libc": 2, "memory": 2})
        self.assertEqual(self.diff(quiet, noisy, "--all")["hidden"], {})

    def test_the_inside_of_each_part_of_the_c_library_is_noise(self):
        def run(inner, name):
            return tree(call("main", call("outer", call(inner, module=name), module=name)))
        for name in (LIBC, "libm.so.6", "libmvec.so.1", "libpthread.so.0", "libdl.so.2",
                     "librt.so.1", "libc.so", "libc.musl-x86_64.so.1", "ld-musl-x86_64.so.1"):
            with self.subTest(name):
                self.assertEqual(self.assert_same(run("sse", name), run("avx", name))["hidden"],
                                 {"libc": 2})
        for name in "libmagic.so.1", "libm.so", "libc.so.mine":
            with self.subTest(name):
                self.assertEqual(self.changes(run("sse", name), run("avx", name)),
                                 [("main/outer", "replaced", "sse", "avx")])

    def test_where_a_child_ends_is_noise_but_other_signals_are_not(self):
        def run(name, early):
            signal = [{"fn": name, "kind": "signal", "calls": [call("handler")]}]
            return tree(call("main", call("work", *signal[:early]), call("wait", *signal[early:])))
        self.assertEqual(self.assert_same(run("SIGCHLD", 0), run("SIGCHLD", 1))["hidden"],
                         {"signals": 4})
        self.assertEqual(len(self.changes(run("SIGALRM", 0), run("SIGALRM", 1))), 2)

    def test_callbacks_and_system_calls_stay(self):
        def run(name, **keys):
            return tree(libc("exit", libc("run_handlers", call(name, libc("fopen", libc(
                "open", syscall("openat", path="f", **keys)))))))
        self.assertEqual(self.changes(run("f"), run("g")), [("exit", "replaced", "f", "g")])
        self.assertEqual(
            self.diff(run("f", ret=3), run("f", ret=-2, error="ENOENT"))["differences"],
            [{"thread": "1", "path": ["exit", "f", "fopen"], "change": "result",
              "a": syscall("openat", path="f", ret=3),
              "b": syscall("openat", path="f", ret=-2, error="ENOENT")}])

    def test_ignore_takes_a_call_with_all_under_it(self):
        a = tree(call("main", call("log_line", call("x"), repeat=2), syscall("stat", path="a.log")))
        b = tree(call("main"))
        self.assertEqual(self.assert_same(a, b, "--ignore", "log_*", "--ignore=*.log")["hidden"],
                         {"ignored": 5})
        self.assertEqual(self.changes(a, b, "--ignore", "log_*"),
                         [("main", "only_a", "stat", None)])

    def test_a_rebuilt_and_renamed_program_is_the_same(self):
        def build(name, content, offset, **keys):
            return tree(call("main", call(f"{name}+0x{offset}", module=name), module=name, **keys),
                        syscall("getpid", ret=int(offset)),
                        modules=[module(LIBC), module(name, content, main=True)])
        old = build("old", "1", "10", src="a.c:1")
        result = self.assert_same(old, build("new", "2", "20", src="a.c:9", tail=True))
        self.assertEqual(result["inputs"], [{"path": "/lib/new", "module": "new"}])
        self.assertEqual(self.assert_same(old, build("new", "1", "10"))["inputs"], [])
        self.assertEqual(self.changes(old, build("old", "1", "20")),
                         [("main", "replaced", "old+0x10", "old+0x20")])

    def test_whole_names_and_modules_are_compared(self):
        self.diff(tree(call("f", sym="f<int>")), tree(call("f", sym="f<long>")))
        self.diff(tree(call("f", module="liba.so")), tree(call("f", module="libb.so")))

    def test_paths(self):
        cases = [
            ("pipe:[12]", "pipe:[345]", True),
            ("/proc/12/task/13/stat", "/proc/345/task/346/stat", True),
            ("/dev/pts/1", "/dev/pts/22", True),
            ("/tmp/ccabcdef.s", "/tmp/ccQ7x9Lp.s", True),
            ("/tmp/tmpab_cd1ef/x.txt", "/tmp/tmpzzzzzzzz/x.txt", True),
            ("/tmp/tmp.AbCdEfGhIj", "/tmp/tmp.0123456789", True),
            ("/tmp/sortabcdef", "/tmp/sortQ7x9Lp", True),
            ("/tmp/job-k2m4x9aa/outabcdef", "/tmp/job-abcdefgh/outQ7x9Lp", True),
            ("/tmp/lock.4711", "/tmp/lock.90210", True),
            (".git/objects/tmp_obj_abcdef", ".git/objects/tmp_obj_XYZ123", True),
            ("m.pyc.140231", "m.pyc.140999", True),
            ("pipe:[12]", "socket:[12]", False),
            ("/proc/12/stat", "/proc/12/maps", False),
            ("/tmp/good.txt", "/tmp/evil.txt", False),
            ("/tmp/config", "/tmp/backup", False),
            ("/tmp/input01.txt", "/tmp/input02.txt", False),
            ("/tmp/tmpab_cd1ef/x.txt", "/tmp/tmpzzzzzzzz/y.txt", False),
            ("/data/a1B2c3", "/data/Q7x9Lp", False),
        ]
        for a, b, same in cases:
            with self.subTest(a=a, b=b):
                self.diff(tree(syscall("stat", path=a)), tree(syscall("stat", path=b)),
                          status=not same)


class Inputs(diff_support.TestCase):
    def test_other_bytes_are_an_input_and_no_difference(self):
        a = tree(read("same", "01"), read("in", "02", repeat=3), read("pipe:[1]", "03"))
        b = tree(read("same", "01"), read("in", "02", repeat=2), read("in", "04"),
                 read("pipe:[2]", "05"))
        self.assertEqual(self.assert_same(a, b)["inputs"], [{"path": "in"}, {"path": "pipe:[2]"}])

    def test_reading_less_or_more_often_is_not_an_input(self):
        def run(times):
            load = call("load", read("in", "01"), read("in", "02"), repeat=times)
            return tree(load, read("in", "01"))
        self.assertEqual(self.diff(run(2), run(5))["inputs"], [])

    def test_an_emptied_file_is(self):
        self.assertEqual(self.assert_same(tree(read("in", "01")),
                                          tree(syscall("read", path="in", ret=0)))["inputs"],
                         [{"path": "in"}])

    def test_endless_repeats_end(self):
        endless = tree(call("poll", read("in", "01"), *[call(f"f{n}") for n in range(999)],
                            repeat=10**15))
        self.assertIn("inputs may be missing", self.assert_same(endless, endless)["warnings"][0])

        def hidden(name):
            return tree(libc("f", libc("g", call("a"), call("b"), repeat=10**15), call(name)))
        self.report(hidden("x"), hidden("y"), status=2)
        self.diff(hidden("x"), hidden("y"), "--all")


class Doubts(diff_support.TestCase):
    def test_a_partial_tree_is_never_the_same(self):
        whole = tree(call("main", call("f", call("x"), call("y"), repeat=3), call("g")), call("z"))

        def partial(name):
            return tree(call("main", call("f", call("x"), call("y")),
                             call("f", call(name), end="open"), end="open"),
                        complete=False, exit=None)
        for a, b in (whole, partial("x")), (partial("x"), whole), (partial("x"), partial("x")):
            result = self.diff(a, b, status=2)
            self.assertEqual((result["same"], result["differences"]), (False, []))
            self.assertIn("is partial", result["warnings"][0])
        self.assertEqual(self.changes(whole, partial("w")), [("main/f", "replaced", "x", "w")])

    def test_a_cut_tree_says_what_was_not_compared(self):
        cut = tree(call("main", call("f", omitted=12)), select={"depth": 2})
        result = self.assert_same(tree(call("main", call("f", call("x")))), cut)
        self.assertRegex("\n".join(result["warnings"]), r'(?s)b.json.* 12 omitted.*"depth":2')
        self.assertIn(b"12 omitted", self.calltrace("diff", "a.json", "b.json").stderr)

    def test_roots_that_were_cut_are_not_compared(self):
        cut = tree(call("first"), select={"max-nodes": 1})
        cut["threads"][0]["omitted"] = 2
        result = self.assert_same(tree(call("first"), call("second", call("x"))), cut)
        self.assertRegex("\n".join(result["warnings"]), r"b.json.* 2 omitted")

    def test_other_names_are_a_warning(self):
        result = self.assert_same(tree(), tree(modules=[module("prog", names="none")]))
        self.assertRegex(result["warnings"][0], "prog .* symtab .* none")

    def test_another_exit_is_a_difference(self):
        result = self.diff(tree(call("f")), tree(call("f"), exit={"signal": "SIGKILL"}))
        self.assertEqual(result["exit"], {"a": {"status": 0}, "b": {"signal": "SIGKILL"}})
        self.assertEqual([each["change"] for each in result["differences"]], ["result"])
