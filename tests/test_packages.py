"""The scripts that install what tests need, against stand-ins for the package tools."""
import shutil
import sys

import python_support
import support


class Packages(support.TestCase):
    def setUp(self):
        super().setUp()
        self.log = self.write("log", "")
        self.stand_in("dpkg-query", 'case " $MISSING " in *" $4 "*) echo not-installed;; '
                                    '*) echo installed;; esac')
        self.stand_in("id", "echo $USER_ID")
        self.stand_in("apt-get", 'echo "apt-get $*" >>log; exit $APT_STATUS')
        (self.folder / "bin/env").symlink_to(shutil.which("env"))

    def stand_in(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def install(self, *purposes, missing, user=0, apt_status=0, status=0):
        env = {"PATH": str(self.folder / "bin"), "MISSING": missing, "USER_ID": str(user),
               "APT_STATUS": str(apt_status)}
        return self.command(support.ROOT / "scripts/install-packages.sh", *purposes, env=env,
                            status=status).stderr.decode()

    def test_installs_and_names_only_what_is_missing(self):
        said = self.install("build", "test", missing="libdw-dev valgrind flake8")
        self.assertEqual(said, "Installing missing packages: libdw-dev valgrind\n")
        self.assertRegex(self.log.read_text(), r"update\n.* install .* libdw-dev valgrind\n$")

    def test_does_nothing_if_nothing_is_missing(self):
        self.assertEqual(self.install("build", missing="valgrind", user=1000), "")
        self.assertEqual(self.log.read_text(), "")

    def test_a_toolchain_from_elsewhere_is_enough(self):
        self.stand_in("rustc", "")
        self.assertEqual(self.install("test", missing="rustc nodejs"),
                         "Installing missing packages: nodejs\n")

    def test_other_users_need_sudo(self):
        said = self.install("lint", missing="flake8", user=1000, status=1)
        self.assertIn("as root, run: apt-get install flake8", said)
        self.stand_in("sudo", 'echo sudo >>log; exec "$@"')
        self.install("lint", missing="flake8", user=1000)
        self.assertRegex(self.log.read_text(), r"sudo\napt-get .* install .* flake8\n$")

    def test_failures_say_why(self):
        said = self.install("lint", missing="flake8", apt_status=100, status=1)
        self.assertIn("could not install: flake8", said)
        self.assertIn("unknown purpose 'tset'", self.install("tset", missing="", status=1))


EACH_PYTHON = """
import python_support

@python_support.on_each_python
class Sample(python_support.TestCase):
    def each_any(self, python):
        self.assertEqual(python.path, python_support.SYSTEM.resolve())

    @python_support.only_if(lambda python: False)
    def each_choosy(self, python):
        self.fail()
"""


class Pythons(support.TestCase):
    """On a PATH that leaves only the system's Python to be found."""

    def setUp(self):
        super().setUp()
        self.need(str(python_support.SYSTEM))
        self.log = self.write("log", "")
        self.write("bin/micromamba", '#!/bin/sh\necho "$*" >>log; exit 1\n').chmod(0o755)
        (self.folder / "bin/dirname").symlink_to(shutil.which("dirname"))
        self.env = {"PATH": str(self.folder / "bin"), "CALLTRACE_PYTHONS": "",
                    "XDG_CACHE_HOME": str(self.folder), "PYTHON": sys.executable,
                    "PYTHONPATH": str(support.ROOT / "tests")}
        system = python_support.probe(python_support.SYSTEM)
        self.missing = [each for each in python_support.VERSIONS if each != system.version]

    def install(self):
        return self.command(support.ROOT / "scripts/install-pythons.sh", env=self.env).stderr

    def test_each_missing_version_is_asked_for_though_one_fails(self):
        self.assertEqual(self.install().count(b"Could not install"), len(self.missing))
        lines = self.log.read_text().splitlines()
        self.assertEqual(len(lines), len(self.missing))
        self.assertIn(f"create -q -y -p {self.folder}/calltrace-pythons/3.14t -c conda-forge "
                      "python-freethreading=3.14", lines)

    def test_without_micromamba_nothing_is_installed(self):
        (self.folder / "bin/micromamba").unlink()
        self.assertEqual(self.install(), b"")

    def test_a_missing_interpreter_is_a_skip(self):
        self.write("sample.py", EACH_PYTHON)
        said = self.command(sys.executable, "-m", "unittest", "-v", "sample",
                            env=self.env).stderr.decode()
        self.assertIn("Python 3.14t is not installed", said)
        self.assertIn(f"OK (skipped={len(self.missing) + 1})", said)
