"""Real code: importing some of the standard library, and using it."""
import argparse
import configparser
import difflib
import fractions
import pprint
import textwrap
import tokenize

TEXT = "The quick brown fox jumps over the lazy dog, and then it does so again. " * 4
lines = textwrap.wrap(TEXT, 30)
list(difflib.ndiff(lines, textwrap.wrap(TEXT.replace("lazy", "hazy"), 30)))
pprint.pformat({i: [str(fractions.Fraction(i, 6) + 1)] * i for i in range(12)}, width=40)
parser = argparse.ArgumentParser(prog="demo")
parser.add_argument("--size", type=int, help=TEXT)
parser.parse_args(["--size", "3"])
parser.format_help()
settings = configparser.ConfigParser()
settings.read_string("[a]\nb = 1\nc = %(b)s2\n" + "".join("d%d = x\n" % i for i in range(60)))
settings.get("a", "c")
list(tokenize.generate_tokens(iter(["def f(x):\n"] + ["    x += (1,\n", "  2)\n"] * 40).__next__))
