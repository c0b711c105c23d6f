"""outline.py FUNCTION < TREE: prints the calls of a function and all below them, one a line."""
import json
import sys


def show(call, depth):
    if depth or call["fn"] == sys.argv[1]:
        repeat = f" x{call['repeat']}" if "repeat" in call else ""
        print(f"{'  ' * depth + call['fn'] + repeat:28}{call.get('kind', 'native')}")
        depth += 1
    for child in call.get("calls", []):
        show(child, depth)


for thread in json.load(sys.stdin)["threads"]:
    for root in thread["calls"]:
        show(root, 0)
