"""Every command reads its options alike, and takes just those that its help lists."""
import os
import re
import string

import support

COMMANDS = "record", "replay", "tree", "diff", "stats", "stack", "info"

# What version 0.1.0 took. Users' scripts may hold any abbreviation that was clear among these.
SELECT = "root= only= hide= depth= max-nodes= thread= from= to= internals debug-dir= jobs= format="
RELEASED = {
    "record": "output= seed= chaos schedule= aslr checkpoint-every= max-size=",
    "replay": "verify jobs=",
    "tree": f"{SELECT} values",
    "stats": f"{SELECT} json callers blocks disassemble",
    "diff": "json all ignore= limit= debug-dir=",
    "stack": "checkpoint= debug-dir= internals json",
    "info": "json debug-dir=",
}


def listed_options(text):
    """From a command's help: each spelling, and its value's name or ""."""
    entries = re.findall(r"(?m)^  (?:(-\w), )?(--[\w-]+)(?: ([A-Z]+)\b)?", text)
    return {spelling: value for *spellings, value in entries for spelling in spellings if spelling}


def failure_of(command):
    return 125 if command == "record" else 2


class Options(support.TestCase):
    def test_the_unknown_option_is_the_one_that_is_named(self):
        known = {"record": "--chaos", "replay": "--verify", "tree": "--values"}
        for command in COMMANDS:
            flag = known.get(command, "--json")
            for word, named in (("-xy", "-x"), ("-x", "-x"), ("--what", "--what"),
                                (flag + "=1", flag + "=1")):
                with self.subTest(command=command, word=word):
                    refused = self.calltrace(command, flag, word, status=failure_of(command))
                    self.assertIn(f"unknown option {named};", refused.stderr.decode())

    def test_help_that_cannot_be_written_is_a_failure(self):
        for command in COMMANDS:
            with self.subTest(command), open("/dev/full", "wb") as full:
                refused = self.calltrace(command, "--help", stdout=full,
                                         status=failure_of(command))
                self.assertIn(b"No space", refused.stderr)

    def test_help_into_a_closed_pipe_is_not(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for command in "tree", "diff", "info":
            self.assertEqual(self.calltrace(command, "--help", stdout=writer).stderr, b"")


class Agreement(support.TestCase):
    def setUp(self):
        super().setUp()
        commands = re.findall(r"(?m)^  (\w+)  ", self.calltrace("--help").stdout.decode())
        self.assertLessEqual(set(COMMANDS), set(commands))
        self.help = {command: self.calltrace(command, "--help").stdout.decode()
                     for command in commands}

    def parsed_as(self, command, word):
        """What the command takes the word for: "flag", "valued" or "unknown"."""
        if self.calltrace(command, word, "--help", status=None).stdout.startswith(b"usage:"):
            return "flag"
        refusal = self.calltrace(command, word, status=failure_of(command)).stderr.decode()
        self.assertRegex(refusal, f"{word} needs a value;|unknown option {word};")
        return "unknown" if "unknown" in refusal else "valued"

    def test_a_command_takes_what_its_help_lists_and_no_more(self):
        sources = [support.ROOT / "recorder/record.c",
                   *(support.ROOT / "replayer/commands").glob("*.[ch]")]
        words = {word for path in sources
                 for word in re.findall(r'"(--[a-z-]+)"', path.read_text())}
        self.assertLessEqual({"--seed", "--root", "--debug-dir"}, words)
        words |= {f"-{letter}" for letter in string.ascii_lowercase}
        for command, text in self.help.items():
            listed = listed_options(text)
            for word in sorted(words | set(listed)):
                if word not in listed and any(name.startswith(word) for name in listed):
                    continue
                expected = ("unknown" if word not in listed
                            else "valued" if listed[word] else "flag")
                self.assertEqual(self.parsed_as(command, word), expected, (command, word))

    def test_released_options_and_their_abbreviations_still_work(self):
        for command, released in RELEASED.items():
            names = released.split() + ["help"]
            for name in names:
                whole = name.rstrip("=")
                for prefix in (whole[:length + 1] for length in range(len(whole))):
                    if sum(other.startswith(prefix) for other in names) == 1:
                        self.assertEqual(self.parsed_as(command, f"--{prefix}"),
                                         "flag" if name == whole else "valued", (command, prefix))
        self.assertEqual(self.parsed_as("record", "-o"), "valued")
        self.assertEqual(self.parsed_as("replay", "-j"), "valued")

    def test_all_help_has_one_style(self):
        for command, text in self.help.items():
            with self.subTest(command):
                self.assertRegex(text, rf"(?s)\Ausage: calltrace {command} .*\n\n.*\nExits with "
                                       r".*\n  -h, --help .*\n\nexamples?:\n  calltrace ")
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_the_prose_and_the_examples_name_only_listed_options(self):
        for command, text in self.help.items():
            prose, examples = re.split(r"\nexamples?:\n", text)
            uses = [(command, prose), *re.findall(r"calltrace (\w+)([^|;&\n]*)", examples)]
            for used, words in uses:
                self.assertLessEqual(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", words)),
                                     set(listed_options(self.help[used])), command)

    def test_the_manual_says_what_help_says(self):
        self.need("mandoc")
        page = self.fill("calltrace.1").encode()
        text = re.sub(".\b", "", self.command("mandoc", "-Tascii", input=page).stdout.decode())
        sections = dict(re.findall(r"(?m)^   calltrace (\w+)\n((?:\n| {4}.*\n)*)", text))
        self.assertEqual(list(sections), list(self.help))
        for command, section in sections.items():
            self.assertEqual("".join(["usage:", *section.lower().split()]),
                             "".join(self.help[command].lower().split()))

    def test_the_completions_know_which_options_take_a_value(self):
        bash, zsh = (dict(re.findall(r"(?ms)^\t(\w+)\)\n(.*?);;", self.fill(name)))
                     for name in ("calltrace.bash", "calltrace.zsh"))
        for command, text in self.help.items():
            listed = listed_options(text)
            self.assertEqual(set(re.findall(r"\[(-[\w-]+)\]=", bash[command])),
                             {word for word, value in listed.items() if value})
            specs = re.findall(r"(?m)^\t+'\*?(-[\w-]+)[=+]?\[.*\](?::(\w+):.*)?'$", zsh[command])
            self.assertEqual(dict(specs), listed)

    def test_a_template_with_an_unknown_part_is_refused(self):
        refused = self.calltrace("--fill-template", input=b"@WHAT@\n", status=2)
        self.assertIn(b"@WHAT@", refused.stderr)

    def fill(self, name):
        template = (support.ROOT / f"packaging/{name}.in").read_bytes()
        return self.calltrace("--fill-template", input=template).stdout.decode()
