"""scripts/check-layout.py, on small trees of sources."""
import support


class Layout(support.TestCase):
    def faults(self, status=1):
        return self.command(support.ROOT / "scripts/check-layout.py", self.folder,
                            status=status).stderr.decode().splitlines()

    def test_includes_from_earlier_folders_and_from_common_pass(self):
        self.write("common/runtime/record/a.c", '#include "common/runtime/a.h"\n#include <elf.h>\n')
        self.write("recorder/a.c", '#include "common/process/a.h"\n#include "recorder/a.h"\n')
        self.write("replayer/gdb/a.c", '#include "replayer/flow/a.h"\n#include "common/x86/a.h"\n')
        self.assertEqual(self.faults(status=0), [])

    def test_an_include_in_the_wrong_direction_fails(self):
        for folder, header in (("common/base", "common/x86/a.h"),
                               ("common/tracee", "common/translate/a.h"),
                               ("common/process", "recorder/a.h"),
                               ("recorder", "replayer/replay/a.h"),
                               ("replayer/commands", "recorder/a.h"),
                               ("replayer/calls", "replayer/formats/a.h"),
                               ("replayer/commands", "replayer/unknown/a.h")):
            for include in f'#include "{header}"', f"# include <{header}>":
                with self.subTest(folder=folder, include=include):
                    source = self.write(f"{folder}/b.h", f"#pragma once\n{include}\n")
                    faults = self.faults()
                    source.unlink()
                    self.assertEqual(faults, [f"{folder}/b.h:2: {folder} may not include {header}"])

    def test_a_relative_include_fails(self):
        self.write("common/base/a.c", '#include "../x86/a.h"\n#include "a.h"\n'
                                      '#include "common/base/../x86/a.h"\n')
        self.assertEqual(["from the project's root" in fault for fault in self.faults()],
                         [True] * 3)

    def test_a_folder_that_the_layout_lacks_fails(self):
        self.write("replayer/extras/a.c", "")
        self.write("common/a.c", "")
        self.assertEqual([fault.partition(":")[0] for fault in self.faults()],
                         ["common", "replayer/extras"])

    def test_a_folder_of_the_replayer_may_have_twenty_files(self):
        for number in range(10):
            self.write(f"replayer/diff/{number}.c", "")
            self.write(f"replayer/diff/{number}.h", "")
        self.assertEqual(self.faults(status=0), [])
        self.write("replayer/diff/more.c", "")
        self.assertEqual(self.faults(), ["replayer/diff: 21 source files, and the limit is 20"])
