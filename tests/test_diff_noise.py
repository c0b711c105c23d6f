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


class Surroundings(diff_support.TestCase):
    def test_the_working_folder_in_a_path(self):
        cases = [("/w/a/x", "/w/deep/b/x", True), ("/w/a", "/w/deep/b", True),
                 ("/w/a/x", "/w/a/x", True), ("/w/a/x", "/w/deep/b/y", False),
                 ("/w/ab/x", "/w/deep/bb/x", False), ("/w/a/x", "/x", False)]
        for a, b, same in cases:
            with self.subTest(a=a, b=b):
                self.diff(tree(syscall("stat", path=a), directory="/w/a"),
                          tree(syscall("stat", path=b), directory="/w/deep/b"), status=not same)

    def test_the_way_to_the_working_folder(self):
        def run(*folders):
            links = [syscall("readlink", path=each, ret=-22) for each in folders]
            return tree(libc("realpath", *links), directory=folders[-1])
        self.assert_same(run("/w", "/w/a"), run("/w", "/w/deep", "/w/deep/b"))

    def test_names_that_were_made_as_mkstemp_does(self):
        def run(name, fresh=True, **keys):
            return tree(syscall("openat", path=name, ret=3, fresh=fresh),
                        syscall("stat", path=f"/w/{name}/inner"),
                        syscall("unlink", path=f"{name}-journal"), **keys)
        cases = [("n.Q7x9Lp", "n.a1B2c3", True), ("jobabcdefgh.txt", "jobzyxwvuts.txt", True),
                 ("go123456789", "go4876543210", True), ("good.txt", "evil.txt", False),
                 ("nHazYF8", "nFMkYF8", True), ("part10", "part25", False),
                 ("part01", "part02", False), ("n.Q7x9Lp", "other.a1B2c3", False)]
        for a, b, same in cases:
            with self.subTest(a=a, b=b):
                self.diff(run(a), run(b), status=not same)
        self.diff(run("n.Q7x9Lp", fresh=False), run("n.a1B2c3", fresh=False))
        self.diff(run("n.Q7x9Lp", command=["cp", "x", "n.Q7x9Lp"]), run("n.a1B2c3"))

    def test_a_wait_for_a_lock_unless_it_never_ends(self):
        def run(*waits):
            return tree(libc("pthread_mutex_lock", *waits))
        woken = run(syscall("futex", ret=0))
        self.assert_same(woken, run(syscall("futex", ret=-11)))
        self.assertEqual(self.assert_same(woken, run())["hidden"], {"timing": 1})
        self.assertEqual(self.changes(woken, run(syscall("futex", end="open"))),
                         [("pthread_mutex_lock", "only_b", None, "futex")])

    def test_a_refill_unless_it_fails(self):
        def run(at, refill):
            return tree(*[libc("fscanf", *[libc("_IO_file_read", refill)] * (turn == at))
                          for turn in range(3)])
        usual = run(1, read("in", "01"))
        result = self.assert_same(usual, run(2, read("in", "02")))
        self.assertEqual((result["hidden"], result["inputs"]), ({"buffers": 4}, [{"path": "in"}]))
        [failed] = self.diff(usual, run(1, syscall("read", path="in", ret=-5)))["differences"]
        self.assertEqual((failed["path"], failed["b"]["error"]), (["fscanf"], "EIO"))


class Wording(diff_support.TestCase):
    def test_a_call_that_one_run_alone_makes_is_named_in_a_block(self):
        turns = [call("even"), call("odd")] * 200
        a = tree(call("main", call("even"), call("odd"), call("end")))
        b = tree(call("main", *turns, call("odd", call("retry")), call("panic"), *turns,
                      call("end")))
        [found] = self.diff(a, b)["differences"]
        self.assertEqual(found["unique"], {"a": [], "b": ["retry", "panic"]})
        self.assertIn("more calls, with retry, panic (never in A)", self.report(a, b))

    def test_a_program_that_starts_is_no_call_that_never_finishes(self):
        report = self.report(tree(syscall("execve", path="cc", end="open")),
                             tree(syscall("execve", path="cc", ret=-2)))
        self.assertRegex(report, 'A:  execve "cc" succeeds.*\n.*B:  execve "cc" fails with ENOENT')

    def test_calls_of_one_name_are_told_apart(self):
        def line(a, b):
            report = self.report(tree(call("x"), call("main", a)), tree(call("y"), call("main", b)))
            return report[report.index("main: "):].splitlines()[0]
        self.assertEqual(line(call("f", module="liba.so"), call("f", module="libb.so")),
                         "main: A has f of liba.so; B has f of libb.so")
        long = "f<" + "deep<" * 40
        self.assertRegex(line(call(long + "int" + ">" * 41), call(long + "char" + ">" * 41)),
                         "A has .*int.*; B has .*char")

    def test_long_commands_are_cut_where_they_agree_and_lines_fit(self):
        def run(word):
            return tree(call("main", syscall("stat", path="/long" * 60 + word)),
                        command=["prog", *["--flag"] * 40, word, *["--more"] * 40])
        lines = self.report(run("yes"), run("no")).splitlines()
        self.assertLessEqual(max(map(len, lines)), 120)
        self.assertRegex(lines[0] + lines[1], " yes .* no ")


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
