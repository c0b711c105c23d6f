"""The files that the diff reads or refuses, its options, and its report."""
from __future__ import annotations

import json
import os

import diff_support
from diff_support import LIBC, as_written, call, syscall, tree

ODD_NAME = 'größe"\\\t𝒻'


def sample(name=ODD_NAME):
    return tree(call("main", *[call(f"{name}{number % 7}", call("x"), sym=f"{name}::{number % 7}",
                                    src="a.c:1", omitted=2, end="unwound", repeat=3)
                               for number in range(3000)],
                     syscall("openat", path=ODD_NAME, ret=-2, error="ENOENT")))


class Reading(diff_support.TestCase):
    def test_a_tree_that_was_saved_again_reads_the_same(self):
        self.write("a.json", as_written(sample()))
        pretty = json.dumps(sample(), indent=2, ensure_ascii=False)
        forms = {
            "sorted": json.dumps(sample(), sort_keys=True).encode(),
            "windows": pretty.replace("\n", "\r\n").encode("utf-8-sig"),
            "crlf": as_written(sample()).replace("\n", "\r\n").encode(),
            "utf16": pretty.encode("utf-16"),
            "utf16be": ("\ufeff" + pretty).encode("utf-16-be"),
            "unmarked": pretty.encode("utf-16-le"),
            "doubles": pretty.replace('"repeat": 3', '"repeat": 0.3e+1').encode(),
            "no-ret": pretty.replace('"ret": -2,', "").encode(),
            "later": pretty.replace('"in"', '"args":[{"a":[null]},-1.5],"ret":"x","in"').encode(),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.calltrace("diff", "a.json", self.write(name, content))
                self.calltrace("diff", "-", "a.json", input=content)
        self.calltrace("diff", "a.json", "-", status=1,
                       input=json.dumps(sample("other"), sort_keys=True).encode())

    def test_a_broken_file_is_refused_with_its_name_and_offset(self):
        start = '{"calltrace":1,"threads":[{"thread":"1","calls":['
        cases = [
            ("", "offset 0: not a tree"),
            ("[1]", "offset 0: not a tree"),
            ('{"threads":[]}', 'no "calltrace"'),
            ('{"calltrace":2}', "newer calltrace"),
            (start, f"offset {len(start)}: the file ends"),
            (start.encode("utf-16"), f"offset {2 + 2 * len(start)}: the file ends"),
            (start + '{"fn":"f"},]}]}', f"offset {len(start) + 11}: expected a call"),
            (start + '{"in":"m"}]}]}', 'no "fn"'),
            (start + '{"fn":1}]}]}', "expected a string"),
            (start + '{"fn":"\\q"}]}]}', "escape"),
            (start + '{"fn":"f","repeat":0}]}]}', '"repeat" must be'),
            (start + '{"fn":"f","repeat":1.5}]}]}', '"repeat" must be'),
            (start + '{"fn":"f","repeat":18446744073709551616}]}]}', '"repeat" must be'),
            (start + '{"fn":"f","kind":"odd"}]}]}', "unknown kind"),
            (start + '{"fn":"f","x":[1}]}]}', "expected ',' or ']'"),
            (start + "]}]}{}", "more after the end"),
        ]
        self.write("a.json", as_written(tree()))
        for content, words in cases:
            with self.subTest(content):
                self.write("bad.json", content)
                refusal = self.calltrace("diff", "a.json", "bad.json", status=2)
                self.assertRegex(refusal.stderr.decode(), r"^calltrace: bad.json: offset \d+: ")
                self.assertIn(words, refusal.stderr.decode())
                self.assertEqual(refusal.stdout, b"")

    def test_of_two_broken_files_the_first_is_named(self):
        self.write("late.json", as_written(sample())[:-1])
        self.write("early.json", "[")
        for first, second in ("late.json", "early.json"), ("early.json", "late.json"):
            refusal = self.calltrace("diff", first, second, status=2)
            self.assertRegex(refusal.stderr.decode(), rf"^calltrace: {first}: [^\n]*\n$")

    def test_bad_arguments_name_their_cause(self):
        self.write("a.json", as_written(tree()))
        self.write("trace.dir/manifest.json", "")
        for words, message in [(["a.json"], "two trees"), (["-", "-"], "only one"),
                               (["a.json", "gone.json"], "gone.json: No such file"),
                               (["trace.dir", "a.json"], "trace.dir: manifest.json is damaged"),
                               (["--limit", "x", "a.json", "a.json"], "--limit takes"),
                               (["a.json", "a.json", "--ignore"], "--ignore needs"),
                               (["--what", "a.json", "a.json"], "--what")]:
            with self.subTest(words):
                self.assertIn(message, self.calltrace("diff", *words, status=2).stderr.decode())
        self.assertIn(b"examples:", self.calltrace("diff", "--help").stdout)


def run(data, *calls, status=0):
    load = call("fread", call("refill", syscall("read", path="settings.json", data=data),
                              module=LIBC), module=LIBC)
    return tree(call("main", load, *calls, syscall("read", path="late.txt", data=data),
                     src="prog.c:40"), exit={"status": status})


class Report(diff_support.TestCase):
    def test_the_whole_text(self):
        def steps(name, audits):
            return [call("settle", call(name, src="prog.c:8"), repeat=2), call("x"),
                    call("settle", call(name)), call("audit\033", repeat=audits)]
        self.assertEqual(self.report(run("01", *steps("charge", 1)),
                                     run("02", *steps("refund", 9), status=3)), """\
A: a.json  ./prog  exit status 0
B: b.json  ./prog  exit status 3

3 differences. The first is in thread 1:
    main  (prog.c:40)
    settle  (prog)
- A:  charge  (prog.c:8)
+ B:  refund  (prog.c:8)
This happened 3 times.

Inputs that differed before it:
    settings.json  (other bytes were read)

Next differences:
    main: A has audit\\x1b once; B has audit\\x1b 9 times

Inputs that differed later:
    late.txt  (other bytes were read)

Left out of the two trees: 2 calls inside the C library.
--all compares those too, unless --ignore names them.
Tree files hold only calls; the traces give more, such as branches and values.
""")

    def test_it_fits_a_screen_unless_a_limit_is_given(self):
        def busy(side):
            def reads(name):
                return [syscall("read", path=f"{name}\n{n}", data=side) for n in range(50)]
            node = call("wide", *[call(f"f{n}", call(side)) for n in range(200)])
            for _ in range(100):
                node = call("deep", node, repeat=1)
            return tree(*reads("early"), {**node, "repeat": 2}, *reads("late"), syscall("brk"))
        a, b = busy("a"), busy("b")
        self.assertEqual(len(self.report(a, b).splitlines()), 60)
        self.assertEqual(self.report(a, b, "--limit", "150").count("A has a"), 149)
        self.assertEqual(len(self.diff(a, b)["differences"]), 200)
        limited = self.diff(a, b, "--limit", "3")
        self.assertEqual((len(limited["differences"]), limited["truncated"]), (3, True))

    def test_a_closed_pipe_is_no_error_and_a_full_disk_is(self):
        self.report(run("01", call("f")), run("01"))
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(
            self.calltrace("diff", "a.json", "b.json", stdout=writer, status=1).stderr, b"")
        with open("/dev/full", "wb") as full:
            self.calltrace("diff", "a.json", "b.json", stdout=full, status=2)
