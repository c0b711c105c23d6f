#!/usr/bin/env python3
"""Prints replayer/cause/changes/code/python/opcode_lists.c, given one interpreter of each version.

    scripts/python-opcodes.py python3.8 python3.9 ...
"""
import subprocess
import sys
import textwrap

# Runs in each interpreter. It prints the minor version, and a word for each instruction.
PROBE = """
import dis, opcode, sys
numbers = dict(getattr(dis, "_all_opmap", dis.opmap))
bases = getattr(dis, "deoptmap", {})
caches = getattr(opcode, "_inline_cache_entries", {})
kinds = dict(c=dis.hasconst, n=dis.hasname, l=dis.haslocal, f=dis.hasfree, r=dis.hasjrel,
             a=dis.hasjabs)
forms = {}
for name, number in sorted(numbers.items(), key=lambda item: item[1]):
    base = bases.get(name, name).replace("INSTRUMENTED_", "")
    if number < 256 and base in dis.opmap:
        forms.setdefault(base, []).append(number)
print(sys.version_info[1])
for name, opcodes in sorted(forms.items()):
    own = dis.opmap[name]
    kind = next((kind for kind, members in kinds.items() if own in members), "")
    kind = kind or ("i" if own >= dis.HAVE_ARGUMENT else "-")
    count = caches[own] if isinstance(caches, list) else caches.get(name, 0)
    print("%s:%s%d,%s" % (name, kind, count, ",".join(map(str, opcodes))))
"""
HEAD = """\
/* Each version's instructions. scripts/python-opcodes.py writes this file. */
#include "replayer/cause/changes/code/python/opcodes.h"

/* clang-format off */
const struct opcode_list python_opcode_lists[] = {"""
WIDTH = 88


def main() -> None:
    print(HEAD)
    for python in sys.argv[1:]:
        minor, *words = subprocess.check_output([python, "-Ic", PROBE], text=True).split()
        print(f"\t{{ {minor},")
        for line in textwrap.wrap(" ".join(words), WIDTH):
            print(f'\t"{line} "')
        print("\t},")
    print("\t{ 0 },\n};\n/* clang-format on */")


if __name__ == "__main__":
    main()
