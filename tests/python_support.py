#!/usr/bin/env python3
"""Finds the CPython interpreters to test. Run it to print them.

With --missing it prints each version that was not found, and the folder to install it in.
"""
from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

import support

SYSTEM = Path("/usr/bin/python3")
OLDEST_MINOR = 8
NEWEST_MINOR = 15
VERSIONS = [*(f"3.{minor}" for minor in range(OLDEST_MINOR, NEWEST_MINOR + 1)), "3.13t", "3.14t"]
# scripts/install-pythons.sh makes a folder here for each version that the system lacks.
DOWNLOADS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "calltrace-pythons"
FLAGS = ("-B", "-s", "-S")
PROBE = ("import sys; print(sys.implementation.name, sys.version_info[1], 't' in sys.abiflags,"
         " hasattr(sys, '_jit') and sys._jit.is_available())")


@dataclass(frozen=True)
class Python:
    path: Path
    minor: int
    free_threaded: bool
    has_jit: bool

    @property
    def version(self) -> str:
        return f"3.{self.minor}{'t' * self.free_threaded}"

    @property
    def label(self) -> str:
        version = self.version.replace(".", "_")
        return f"system_{version}" if self.path == SYSTEM.resolve() else version

    @property
    def library(self) -> Path:
        """Where its shared library is, if it has one."""
        folder = "lib/x86_64-linux-gnu" if self.path == SYSTEM.resolve() else "lib"
        name = f"libpython{self.version}.so"
        return self.path.parents[1] / folder / name

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        script = "import json, sysconfig; print(json.dumps(sysconfig.get_config_vars()))"
        return json.loads(subprocess.check_output([self.path, "-I", "-c", script]))


def probe(path: Path) -> Python | None:
    words = subprocess.run([path, "-ISc", PROBE], capture_output=True, text=True).stdout.split()
    if words[:1] != ["cpython"] or int(words[1]) < OLDEST_MINOR:
        return None
    return Python(path, int(words[1]), words[2] == "True", words[3] == "True")


def installed() -> Iterator[Path]:
    """Executables on PATH, under pyenv and among the downloads.

    pyenv's shims are left out: they are scripts, which would be recorded too.
    """
    folders = [Path(folder) for folder in os.get_exec_path()]
    if shutil.which("pyenv"):
        root = subprocess.check_output(["pyenv", "root"], text=True).strip()
        folders += sorted(Path(root).glob("versions/*/bin"))
    folders += sorted(DOWNLOADS.glob("*/bin"))
    for path in (path for folder in folders for path in sorted(folder.glob("python3*"))):
        if re.fullmatch(r"python3(\.\d+t?)?", path.name) and os.access(path, os.X_OK):
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


@functools.cache
def interpreters() -> list[Python]:
    """The system's, and the first of each version and kind. Those that are named come first."""
    found: dict[str, Python] = {}
    for name in filter(None, os.environ.get("CALLTRACE_PYTHONS", "").split(os.pathsep)):
        python = probe(Path(name).resolve()) if shutil.which(name) else None
        if python is None:
            raise ValueError(f"CALLTRACE_PYTHONS: {name} is not CPython 3.{OLDEST_MINOR} or later")
        found.setdefault(python.label, python)
    paths = [path.resolve() for path in (SYSTEM, *installed()) if path.exists()]
    for python in filter(None, map(probe, dict.fromkeys(paths))):
        found.setdefault(python.label, python)
    return sorted(found.values(), key=lambda python: (python.minor, python.label))


def missing_versions() -> list[str]:
    found = {python.version for python in interpreters()}
    return [version for version in VERSIONS if version not in found]


def skipping(reason: str) -> Callable[[support.TestCase], None]:
    return lambda test: test.skipTest(reason)


def on_each_python(cls: type) -> type:
    """Makes a test for each interpreter from each method `each_NAME(self, python)`.

    A version that is not installed gets a test that skips, as does a method that suits none.
    """
    for name, method in list(vars(cls).items()):
        if not name.startswith("each_"):
            continue
        applies = getattr(method, "applies", None)
        tests: dict[str, Any] = {python.label: functools.partialmethod(method, python)
                                 for python in filter(applies, interpreters())}
        if applies is None:
            for version in missing_versions():
                tests[version.replace(".", "_")] = skipping(f"Python {version} is not installed")
        for label, test in (tests or {"none": skipping("no installed Python suits it")}).items():
            setattr(cls, f"test_{name.removeprefix('each_')}_on_{label}", test)
    return cls


def only_if(applies: Callable[[Python], bool]) -> Callable[[Any], Any]:
    """Limits an `each_` method to some interpreters."""
    def mark(method: Any) -> Any:
        method.applies = applies
        return method
    return mark


class TestCase(support.TestCase):
    def header_flags(self, python: Python) -> list[str]:
        headers = Path(python.config["INCLUDEPY"])
        if not (headers / "Python.h").exists():
            self.skipTest(f"{python.path} has no headers")
        return [f"-I{headers}"]

    def need_modules(self, *modules: str) -> None:
        """Skips the test unless the system's Python has all these."""
        self.need(str(SYSTEM))
        for module in modules:
            script = f"import importlib.util as u; exit(not u.find_spec({module!r}))"
            if self.command(SYSTEM, "-Ic", script, status=None).returncode:
                self.skipTest(f"{SYSTEM} has no {module}")


def print_interpreters() -> None:
    for each in interpreters():
        tail_calls = any(each.config.get(f"{prefix}Py_TAIL_CALL_INTERP") for prefix in ("", "_"))
        print(f"{each.label:12} {each.path}{' (JIT)' * each.has_jit}{' (tail calls)' * tail_calls}")
    for version in missing_versions():
        print(f"{version.replace('.', '_'):12} is not installed")


if __name__ == "__main__":
    if sys.argv[1:] == ["--missing"]:
        for wanted in missing_versions():
            print(wanted, DOWNLOADS / wanted)
    else:
        print_interpreters()
        sys.exit(not interpreters())
