"""Building the programs of tests/programs/lines, and finding their lines."""
from __future__ import annotations

from pathlib import Path

import support

FOLDER = support.PROGRAMS / "lines"


def marked(source: str, mark: str) -> str:
    """`file:line` of the line that ends with `// <mark>`, as a leaf's `fn` has it."""
    lines = (FOLDER / source).read_text().split("\n")
    number, = (number for number, line in enumerate(lines, 1) if line.endswith(f"// <{mark}>"))
    return f"{source}:{number}"


def lines_of(call: support.Json) -> list[str]:
    """The lines that a call itself arrived at, with repeats written out."""
    return [child["fn"] for child in call.get("calls", []) if child.get("kind") == "line"
            for _ in range(child.get("repeat", 1))]


class TestCase(support.TestCase):
    def build(self, source: str, compiler: str, level: int | str, *flags: str) -> Path:
        if compiler != "rustc":
            return self.compile(FOLDER / source, f"-O{level}", "-g", *flags, compiler=compiler)
        self.need("rustc")
        self.command("rustc", FOLDER / source, "-g", f"-Copt-level={level}", *flags)
        return self.folder / Path(source).stem

    def roots(self, name: str, *flags: str) -> list[support.Json]:
        return self.tree("--root", name, *flags)["threads"][0]["calls"]
