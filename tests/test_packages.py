"""scripts/install-packages.sh, against stand-ins for the package tools."""
import shutil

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
