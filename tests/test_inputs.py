"""`calltrace info --inputs`: the environment, and the files that were read or missing."""
import os
import shutil

import support


class Inputs(support.TestCase):
    def inputs(self, script, **options):
        self.calltrace("record", "-o", "run.dir", "--", "sh", "-c", script, **options)
        return self.calltrace_json("info", "--json", "--inputs", "run.dir")["inputs"]

    def own_files(self, inputs):
        start = os.path.realpath(self.folder) + "/"
        return {file["path"][len(start):]: (file["bytes"], file["written"], file["folder"])
                for file in inputs["files"] if file["path"].startswith(start)}

    def test_lists_files_by_absolute_path(self):
        self.write("given.txt", "twelve bytes")
        inputs = self.inputs("mkdir sub; cd sub; echo abc > made; mv made moved; "
                             "wc -l ./moved ../given.txt absent; ls | wc -l")
        files = self.own_files(inputs)
        self.assertEqual(files.pop("sub")[1:], (False, True))
        self.assertEqual(files, {"given.txt": (12, False, False), "sub/moved": (4, True, False)})
        self.assertIn(os.path.realpath(self.folder) + "/sub/absent", inputs["missing"])
        paths = [file["path"] for file in inputs["files"]]
        self.assertEqual([path for path in paths if "libc.so" in path or path == "<pipe>"], [])

    def test_gives_the_commands_environment_and_standard_input(self):
        inputs = self.inputs("REGION=inner wc -l", env={"REGION": "a=\x1b[b"}, input=b"hello\n")
        self.assertEqual(inputs["environment"]["REGION"], "a=\x1b[b")
        self.assertIn({"path": "<stdin>", "bytes": 6, "written": False, "folder": False},
                      inputs["files"])
        text = self.calltrace("info", "--inputs", "run.dir").stdout.decode()
        self.assertIn("  REGION=a=\\x1b[b\n", text)
        self.assertIn("  6  <stdin>\n", text)

    def test_is_left_out_unless_asked_for(self):
        self.inputs("true")
        self.assertNotIn("inputs", self.calltrace_json("info", "--json", "run.dir"))
        self.assertNotIn(b"Environment", self.calltrace("info", "run.dir").stdout)

    def test_reads_what_is_left_of_a_damaged_trace(self):
        self.inputs("echo abc | wc -l")
        shutil.copy(os.path.join(self.folder, "run.dir/streams/0"),
                    os.path.join(self.folder, "run.dir/streams/1"))
        report = self.calltrace_json("info", "--json", "--inputs", "run.dir", status=1)
        self.assertIn("PATH", report["inputs"]["environment"])
