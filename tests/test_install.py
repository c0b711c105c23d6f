"""The makefiles as a user meets them: finding libraries, installing, and the Debian package."""
import os
import re
import shutil

import support

# What the make that runs the tests was told must not reach the ones that they run.
for inherited in ("MAKEFLAGS", "WERROR", "CC", "CFLAGS", "PREFIX", "DESTDIR", "STATIC"):
    os.environ.pop(inherited, None)


class Make(support.TestCase):
    def make(self, *words, **options):
        return self.command("make", "-C", support.ROOT, f"BUILD={self.folder}/build", *words,
                            **options)

    def assert_does_the_main_job(self, program):
        self.command(program, "record", "-o", "a.dir", "true")
        self.command(program, "record", "-o", "b.dir", "echo", "hello")
        self.assertIn(b'"fn":"write"', self.command(program, "tree", "b.dir").stdout)
        self.command(program, "diff", "a.dir", "b.dir", status=1)


class Install(Make):
    def make(self, *words, **options):
        """With the program under test in place of a new build."""
        program = self.folder / "build/calltrace"
        program.parent.mkdir(exist_ok=True)
        shutil.copy(support.CALLTRACE, program)
        return super().make(f"--assume-old={program}", *words, **options)

    def test_installs_and_leaves_nothing_behind(self):
        places = [f"DESTDIR={self.folder}/a stage", "PREFIX=/it's my prefix"]
        root = self.folder / "a stage/it's my prefix"
        self.make("install", *places, umask=0o077)
        for name in ("share/man/man1/calltrace.1", "share/bash-completion/completions/calltrace",
                     "share/zsh/site-functions/_calltrace",
                     "share/doc/calltrace/docs/diff-calls.md"):
            self.assertEqual((root / name).stat().st_mode & 0o777, 0o644, name)
        for name in ("bin", "bin/calltrace", "share/man/man1"):
            self.assertEqual((root / name).stat().st_mode & 0o777, 0o755, name)
        self.assert_does_the_main_job(root / "bin/calltrace")
        self.make("uninstall", *places)
        self.assertEqual(list(root.iterdir()), [])

    def test_uninstall_keeps_what_is_not_ours(self):
        other = self.write("local/share/man/man1/other.1", "")
        home = {"HOME": str(self.folder)}
        self.make("install", "PREFIX=~/local", env=home)
        self.assertTrue((self.folder / "local/bin/calltrace").exists())
        self.make("uninstall", "PREFIX=~/local", env=home)
        self.assertEqual(sorted((self.folder / "local").rglob("*")),
                         [other.parents[2], other.parents[1], other.parent, other])

    def test_says_what_to_do_if_it_cannot_write(self):
        failed = self.make("install", f"PREFIX={self.write('file', '')}", status=2)
        self.assertIn(b"Use sudo, or choose another place", failed.stderr)

    def test_version(self):
        self.assertRegex(self.calltrace("--version").stdout, rb"\Acalltrace \d+\.\d+\.\d+\n\Z")


class Package(Make):
    def test_names_its_libraries_and_runs(self):
        self.need("dpkg-shlibdeps", "pkg-config")
        if self.command("pkg-config", "--libs-only-L", "capstone", status=None).stdout.strip():
            self.skipTest("capstone is not Debian's")
        built = support.ROOT / "build/obj"
        objects = [f"build/obj/{path.relative_to(built)}" for path in built.rglob("*.o")
                   if (support.ROOT / path.relative_to(built).with_suffix("")).exists()]
        self.make("deb-file", f"OBJECTS={' '.join(objects)}",
                  env={"DEBFULLNAME": "A Builder", "DEBEMAIL": "builder@example.org"})
        package, = self.folder.glob("build/*.deb")
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)",
                                 self.command("dpkg-deb", "--field", package).stdout.decode()))
        self.command("dpkg-deb", "--extract", package, "root")
        program = self.folder / "root/usr/bin/calltrace"

        self.assertEqual(self.command(program, "--version").stdout.decode(),
                         f"calltrace {fields['Version']}\n")
        self.assertEqual(fields["Maintainer"], "A Builder <builder@example.org>")
        for library in ("libc6", "libcapstone", "libdw1", "libjson-c", "libunwind8", "libzstd1"):
            self.assertIn(library, fields["Depends"])
        self.assertRegex(fields["Built-Using"], r"^libiberty \(= .+\)$")
        self.assertIn(b"Build ID", self.command("readelf", "--notes", program).stdout)
        self.assertTrue((self.folder / "root/usr/share/zsh/vendor-completions/_calltrace").exists())
        self.assert_does_the_main_job(program)


class Configuration(Make):
    def plan(self, *words, **options):
        return self.make("--dry-run", "V=1", *words, **options).stdout.decode()

    def test_names_every_missing_package_before_compiling(self):
        failed = self.make("-j2", "CPPFLAGS=-nostdinc", "PKG_CONFIG=false", status=2)
        named = re.search(r"apt-get install (.*)", failed.stderr.decode())[1].split()
        script = (support.ROOT / "scripts/install-packages.sh").read_text()
        wanted = re.search(r'\[build\]="([^"]*)"', script)[1].split()
        self.assertEqual(set(named), {name for name in wanted if name.endswith("-dev")})
        self.assertNotIn(b"CC ", failed.stdout)

    def test_names_a_missing_compiler(self):
        self.assertIn(b"no compiler named no-cc", self.make("CC=no-cc", status=2).stderr)

    def test_links_the_capstone_whose_headers_it_uses(self):
        self.need("pkg-config")
        archive = self.write("other/lib/libcapstone.a", "")
        other = self.folder / "other"
        self.write("other/capstone.pc", f"Name: capstone\nDescription: -\nVersion: 5\n"
                   f"Cflags: -I{other}/include/capstone\nLibs: -L{other}/lib -lcapstone\n")
        plan = self.plan(env={"PKG_CONFIG_PATH": str(other)})
        self.assertIn(f"-isystem {other}/include ", plan)
        for plan in (plan, self.plan(f"LDFLAGS=-L{other}/lib")):
            self.assertEqual(set(re.findall(r"\S*libcapstone\.a", plan)), {str(archive)})
        archive.rename(archive.with_suffix(".so"))
        self.assertNotIn("libcapstone.a", self.plan(f"LDFLAGS=-L{other}/lib"))

    def test_warnings_stop_only_the_builds_that_are_checked(self):
        for version, words, stops in (("12", [], True), ("15", [], False),
                                      ("15", ["WERROR=yes"], True), ("12", ["WERROR=no"], False),
                                      ("12", ["CFLAGS=-O3"], False)):
            compiler = self.write("cc", f"#!/bin/sh\necho {version}\n")
            compiler.chmod(0o755)
            self.assertEqual("-Werror" in self.plan(f"CC={compiler}", *words), stops,
                             (version, words))
