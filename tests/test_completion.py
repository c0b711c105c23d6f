"""The manual page and the completions: they follow --help, and work at a real prompt."""
import contextlib
import os
import pty
import re
import signal

import support

BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))


class Generated(support.TestCase):
    def setUp(self):
        super().setUp()
        self.overview = self.calltrace("--help").stdout.decode()
        self.commands = re.findall(r"(?m)^  (\w+)  ", self.overview)
        self.assertLessEqual({"record", "tree", "diff"}, set(self.commands))

    def generate(self, name, path):
        template = (support.ROOT / f"packaging/{name}.in").read_bytes()
        return self.write(path, self.calltrace("--fill-template", input=template).stdout)

    def options_of(self, command):
        """All that its help mentions, in the usage line or anywhere else, before the examples."""
        text = self.calltrace(command, "--help").stdout.decode()
        return options_in(re.split(r"(?mi)^examples?:", text)[0])


class Manual(Generated):
    def test_is_clean_and_has_every_command_and_option(self):
        self.need("mandoc")
        page = self.generate("calltrace.1", "calltrace.1")
        self.assertEqual(self.command("mandoc", "-Tlint", "-Wwarning", page).stdout, b"")
        text = re.sub(".\b", "", self.command("mandoc", "-Tascii", page).stdout.decode())
        self.assertIn(self.calltrace("--version").stdout.decode().strip(), text)
        self.assertLessEqual(options_in(self.overview), options_in(text))
        sections = dict(re.findall(r"(?m)^   calltrace (\w+)\n((?:\n| {4}.*\n)*)", text))
        self.assertEqual(list(sections), self.commands)
        for command, section in sections.items():
            entries = re.findall(r"(?m)^ {7}(?:-\w, )?(--[\w-]+)", section)
            self.assertEqual(self.options_of(command) - set(entries), set(), command)

    def test_has_every_variable_of_our_own(self):
        page = self.generate("calltrace.1", "calltrace.1").read_text()
        sources = [path for part in ("common", "recorder", "replayer")
                   for path in (support.ROOT / part).rglob("*.c")]
        names = {name for path in sources
                 for name in re.findall(r'getenv\("(CALLTRACE_\w+)"', path.read_text())}
        self.assertIn("CALLTRACE_CACHE_DIR", names)
        self.assertEqual({name for name in names if name not in page}, set())


class Shell:
    """Tests that type at a shell on a terminal. Control-T prints the line, and clears it."""

    time_limit = 30

    def start(self, *argv):
        self.write("work/good run.dir/manifest", "")
        self.write("work/saved.json", "")
        self.write("bin/rare-program", "").chmod(0o755)
        env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "TERM": "dumb",
               "HOME": str(self.folder), "INPUTRC": os.devnull}
        pid, self.terminal = pty.fork()
        if not pid:
            try:
                os.chdir(self.folder / "work")
                os.execvpe(argv[0], argv, env)
            finally:
                os._exit(127)
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(os.waitpid, pid, 0)
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        self.read_until("ready> ")

    def read_until(self, pattern):
        seen = ""
        with contextlib.suppress(OSError):
            while not (found := re.search(pattern, seen, re.S)):
                seen += os.read(self.terminal, 4096).decode()
            return found
        self.fail(f"the shell ended: {seen}")

    def type(self, words):
        """What the shell showed after a tab, and the line as it then stood."""
        os.write(self.terminal, f"calltrace {words}\t\x14".encode())
        return self.read_until(r"(.*)<<calltrace (.*)>>.*ready> ").groups()

    def test_offers_every_command_and_option(self):
        self.assertLessEqual(set(self.commands), set(self.type("")[0].split()))
        self.assertEqual(options_in(self.type("--")[0]), options_in(self.overview))
        for command in self.commands:
            self.assertEqual(options_in(self.type(f"{command} --")[0]),
                             self.options_of(command) | {"--help"}, command)

    def test_offers_every_format(self):
        for command in ("tree", "stats"):
            refusal = self.calltrace(command, "--format", "?", status=2).stderr.decode()
            formats = set(re.findall(r"\w+(?=,| or |$)|(?<= or )\w+", refusal.split(", not")[0]))
            self.assertGreater(len(formats), 1, refusal)
            self.assertLessEqual(formats, set(self.type(f"{command} --format ")[0].split()))

    def test_completes_words_by_their_place(self):
        for typed, added in (
                ("rec", "ord"), ("tree --format pe", "rfetto"), ("tree --format=fo", "lded"),
                ("tree go", r"od\ run.dir"), ("tree sa", ""), ("tree --depth go", ""),
                ("tree --root=libc:puts --val", "ues"),
                ("tree --root libc:puts go", r"od\ run.dir"),
                ("diff sa", "ved.json"), ("diff saved.json go", r"od\ run.dir"),
                ("info --debug-dir=go", r"od\ run.dir"), ("record -o go", r"od\ run.dir"),
                ("record rare-p", "rogram"), ("record -o out --chaos rare-p", "rogram"),
                ("record --seed=1 -- rare-p", "rogram"), ("record rare-program sa", "ved.json"),
                ("record rare-program --cha", "")):
            with self.subTest(typed):
                self.assertEqual(self.type(typed)[1].rstrip(" /"), typed + added)


class Bash(Shell, Generated):
    preamble = ""

    def setUp(self):
        super().setUp()
        self.start("bash", "--noprofile", "--rcfile", self.write("rc", f"""{self.preamble}
            source {self.generate("calltrace.bash", "completion")}
            show() {{ echo "<<$READLINE_LINE>>"; READLINE_LINE=; }}
            bind -x '"\\C-t": show'
            bind 'set show-all-if-ambiguous on'
            bind 'set page-completions off'
            PS1='ready> '
            """))


class BashWithItsCompletionPackage(Bash):
    preamble = f"source {BASH_COMPLETION}"

    def setUp(self):
        if not os.path.exists(BASH_COMPLETION):
            self.skipTest("bash-completion is not installed")
        super().setUp()


class Zsh(Shell, Generated):
    def setUp(self):
        super().setUp()
        self.need("zsh")
        self.generate("calltrace.zsh", "functions/_calltrace")
        self.write(".zshrc", """
            fpath=(~/functions $fpath)
            autoload compinit && compinit -u -D
            show() { print -r "<<$BUFFER>>"; BUFFER=; zle reset-prompt }
            zle -N show
            bindkey -e '^T' show
            unsetopt list_ambiguous
            zstyle ':completion:*' verbose no
            PS1='ready> '
            """)
        self.start("zsh", "--no-globalrcs")
