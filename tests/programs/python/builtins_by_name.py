"""C callables appear under their Python names."""
# calls: math.sqrt>=30 re.Pattern.sub>=30 sorted>=30 JSONDecoder.decode>=30
import json
import math
import re


def hook(pairs):
    return dict(pairs)


def swap(match):
    return match.group(0).upper()


def main():
    total, words = 0, re.compile("[a-z]+")
    for _ in range(30):
        data = json.loads('{"k": [1, 2]}', object_pairs_hook=hook)
        data["k"].append(3)
        total += len(words.sub(swap, "ab cd")) + int(math.sqrt(16))
        total += isinstance(data, dict) + len(sorted(data["k"]))
    return total


print(main())
