"""Recording programs of other C libraries, languages and sanitizers."""
import scenario_support
import support


def without_other_workers(call):
    """A goroutine hangs under the call that first switched to it, which may be in another."""
    return {**call, "calls": [without_other_workers(child) for child in support.calls_of(call)
                              if child["fn"] != "main.worker"]}


class Libraries(scenario_support.TestCase):
    def check_plain(self, *flags, compiler="gcc"):
        self.round_trip(self.compile("runtimes/plain.c", *flags, compiler=compiler))
        self.assertEqual(self.outlines("main", "work", "leaf"),
                         {"1": "main(leaf)", "1.1": "", "1.2": "work(leaf,leaf)"})

    def test_static(self):
        self.check_plain("-static")

    def test_static_pie(self):
        self.check_plain("-static-pie")

    def test_musl(self):
        self.check_plain(compiler="musl-gcc")

    def test_static_musl(self):
        self.check_plain("-static", compiler="musl-gcc")

    def test_address_space_limit(self):
        script = f"ulimit -v 500000; ulimit -v; {self.compile('runtimes/plain.c')}"
        self.assertRegex(self.round_trip("sh", "-c", script), r"^500000\n\d+\nok\n$")
        self.assertEqual(self.counts()["leaf"], 3)

    def test_address_space_limit_on_the_recorder(self):
        recorded = self.command("sh", "-c", 'ulimit -v 500000; exec "$@"', "sh",
                                support.CALLTRACE, "record", "sh", "-c", "ulimit -v")
        self.assertEqual(recorded.stdout, b"500000\n")
        self.assert_replays(recorded)

    def test_openmp(self):
        self.round_trip(self.compile("threads/openmp_team.c", "-fopenmp"))
        self.assertEqual(self.outlines("lead_part", "helper_part", "add_share"),
                         {"1": "lead_part(add_share)", "1.1": "helper_part(add_share,add_share)"})

    def test_asan_reports_leaks(self):
        program = self.compile("runtimes/leak.c", "-g", "-fsanitize=address")
        recorded = self.record(program, status=1, env={"ASAN_OPTIONS": "detect_leaks=1"})
        self.assertRegex(recorded.stderr, rb"(?s)LeakSanitizer: detected memory leaks.* in lose ")
        self.assert_replays(recorded)
        self.assertEqual(self.counts()["lose"], 10)


class Languages(scenario_support.TestCase):
    def test_goroutines_keep_their_frames_when_stacks_move(self):
        self.need("go")
        self.command("go", "build", support.PROGRAMS / "runtimes/goroutines.go",
                     env={"GOCACHE": str(support.ROOT / "build/go-cache")})
        self.assertEqual(self.round_trip("./goroutines"), "3831\n")
        tree = self.tree()
        self.assertGreater(support.count_calls(tree)["runtime.copystack"], 0)
        names = {"main.deep", "main.leaf", "main.after"}
        self.assertEqual([support.outline(without_other_workers(worker), names=names)
                          for worker in support.find_calls(tree, "main.worker")],
                         ["main.deep(" * 51 + "main.leaf" + ")" * 51 + ",main.after"] * 3)

    def test_go_keeps_its_frames_when_stacks_move_in_callbacks(self):
        self.need("go")
        for source in (support.PROGRAMS / "runtimes/callbacks").iterdir():
            self.write(source.name, source.read_text())
        self.write("go.mod", "module callbacks\n")
        self.command("go", "build", "-buildvcs=false",
                     env={"CC": "gcc", "GOCACHE": str(support.ROOT / "build/go-cache")})
        self.round_trip("./callbacks")
        tree = self.tree()
        names = {"repeat", "main.step", "main.after", "in_thread"}
        step = "main.step(main.after)"
        repeat = f"repeat(main.step(repeat({step},{step}),main.after),{step})"
        main, = support.find_calls(tree, "main.main")
        begin, = support.find_calls(tree, "begin")
        self.assertEqual(support.outline(main, names=names),
                         f"{repeat},main.after,in_thread,main.after")
        self.assertEqual(support.outline(begin, names=names), repeat)
        self.assertEqual({call.get("end") for name in (*names, "main.deep")
                          for call in support.find_calls(tree, name)}, {None})

    def test_rust(self):
        self.need("rustc")
        self.command("rustc", support.PROGRAMS / "runtimes/unwind.rs")
        self.round_trip("./unwind", env={"RUST_BACKTRACE": "0"})
        tree = self.tree()
        self.assertEqual(support.outline(tree, names={"unwind::main", "unwind::report"}),
                         "unwind::main(unwind::report)")
        self.assertEqual([call.get("end") for call in support.find_calls(tree, "unwind::give_up")],
                         ["unwound"])
