#!/usr/bin/env python3
"""Checks the direction of includes between folders, and the size of the replayer's folders."""
from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Iterator

# A folder includes only from itself, from those before it in its own list, and from common.
LAYOUT = {
    "common": ["base", "x86", "trace", "syscalls", "symbols", "python", "runtime", "tracee",
               "translate", "process"],
    "recorder": [],
    "replayer": ["replay", "state", "calls", "build", "select", "formats", "profile", "moments",
                 "flow", "diff", "cause", "gdb", "hunt", "commands"],
}
MOST_FILES = 20  # in a folder of replayer
SOURCE_SUFFIXES = {".c", ".h", ".S", ".in"}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def allowed_includes() -> dict[str, set[str]]:
    """For each folder, the folders that it may include from."""
    allowed: dict[str, set[str]] = {}
    for top, names in LAYOUT.items():
        seen = {folder for folder in allowed if folder.startswith("common/")}
        for folder in [f"{top}/{name}" for name in names] or [top]:
            seen.add(folder)
            allowed[folder] = set(seen)
    return allowed


def folder_of(path: PurePosixPath) -> str:
    """The folder of the layout that a file is in. Deeper folders are part of it."""
    return "/".join(path.parent.parts[:2 if LAYOUT.get(path.parts[0], True) else 1])


def include_faults(root: Path, path: PurePosixPath, allowed: set[str]) -> Iterator[str]:
    lines = (root / path).read_text(encoding="utf-8", errors="replace").split("\n")
    for number, line in enumerate(lines, 1):
        found = INCLUDE.match(line)
        if not found:
            continue
        header = PurePosixPath(found[2])
        if ".." in header.parts or (found[1] == '"' and header.parts[0] not in LAYOUT):
            yield f"{path}:{number}: name {header} by its path from the project's root"
        elif header.parts[0] in LAYOUT and folder_of(header) not in allowed:
            yield f"{path}:{number}: {folder_of(path)} may not include {header}"


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_includes()
    sources = sorted(PurePosixPath(path.relative_to(root)) for top in LAYOUT
                     for path in (root / top).rglob("*") if path.suffix in SOURCE_SUFFIXES)
    if not sources:
        yield f"{root} has no source files"
    for folder in sorted(set(map(folder_of, sources)) - set(allowed)):
        yield f"{folder}: the layout in scripts/check-layout.py has no such folder"
    for parent, count in Counter(path.parent for path in sources).items():
        if parent.parts[0] == "replayer" and count > MOST_FILES:
            yield f"{parent}: {count} source files, and the limit is {MOST_FILES}"
    for path in sources:
        if folder_of(path) in allowed:
            yield from include_faults(root, path, allowed[folder_of(path)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1],
                        help="the project's root")
    found = list(faults(parser.parse_args().root))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
