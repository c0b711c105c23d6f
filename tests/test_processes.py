"""Recording programs that start processes, and corners of the kernel's interface."""
import http.client
import re
import subprocess

import scenario_support
import support


class Starting(scenario_support.TestCase):
    source = "processes/start.c"

    def check_child(self, name, more=None):
        if "unsupported" in self.command(self.compile(self.source), name).stdout.decode():
            self.skipTest("this system refuses the call")
        self.scenario(name)
        self.assertEqual(self.outlines(name, "in_parent", "in_child"),
                         {"1": f"{name}(in_parent)", "1.1": "in_child", **(more or {})})

    def test_fork(self):
        self.check_child("by_fork")

    def test_vfork_and_exec(self):
        self.check_child("by_vfork", {"1.1.1": ""})

    def test_clone(self):
        self.check_child("by_clone")

    def test_clone_that_shares_memory(self):
        self.check_child("by_clone_vm")

    def test_clone3(self):
        self.check_child("by_clone3")

    def test_posix_spawn(self):
        self.assertEqual(self.scenario("by_spawn"), "spawned\nok\n")
        last = self.tree()["threads"][-1]
        self.assertEqual((last["thread"], last["started"], last["command"][0]),
                         ("1.1.1", "exec", "sh"))

    def test_posix_spawn_of_a_missing_program(self):
        self.scenario("spawn_missing")
        _, child = self.tree()["threads"]
        self.assertIn(("./missing", "ENOENT"), [(call.get("path"), call.get("error"))
                                                for call in support.find_calls(child, "execve")])

    def test_scripts_replay_after_they_are_gone(self):
        scripts = [self.write("outer", '#!/bin/sh -e\n./inner "$1" | tr a-z A-Z\n'),
                   self.write("inner", '#!./middle\n'),
                   self.write("middle", '#!/bin/sh\necho "$1 $2"\n')]
        for script in scripts:
            script.chmod(0o755)
        recorded = self.record("./outer", "two words")
        self.assertEqual(recorded.stdout, b"./INNER TWO WORDS\n")
        for script in scripts:
            script.unlink()
        self.assert_replays(recorded)
        self.assertIn(["tr", "a-z", "A-Z"], [part["command"] for part in self.tree()["threads"]])

    def test_ids_come_from_descent_and_forks_inherit_frames(self):
        self.scenario("family")
        threads = {thread["thread"]: thread for thread in self.tree()["threads"]}
        self.assertEqual({name: thread["started"] for name, thread in threads.items()},
                         {"1": "exec", "1.1": "thread", "1.1.1": "fork", "1.2": "fork",
                          "1.3": "exec"})
        for name, outer in ("1.1.1", "forking_thread"), ("1.2", "family"):
            inherited, node = [], threads[name]
            while node.get("calls") and node["calls"][0].get("inherited"):
                node = node["calls"][0]
                inherited.append(node["fn"])
            self.assertIn(f"{outer} by_fork fork", " ".join(inherited))
            self.assertEqual(support.outline(threads[name], names={"by_fork", "in_child"}),
                             "in_child")

    def test_output_of_several_processes_keeps_its_order(self):
        recorded = self.record(self.compile(self.source), "chorus", stderr=subprocess.STDOUT)
        self.assertEqual(len(set(recorded.stdout.splitlines())), 801)
        replayed = self.calltrace("replay", stderr=subprocess.STDOUT)
        self.assertEqual(replayed.stdout, recorded.stdout)
        self.assertEqual(self.counts()["print_line"], 800)

    def test_says_that_it_waits_for_a_daemon(self):
        recorder = self.start(support.CALLTRACE, "record", self.compile(self.source), "as_daemon")
        said = self.read_until(recorder.stderr.fileno(), b"\n")
        self.assertRegex(said, rb"waiting for start \(pid \d+\)")
        self.assertEqual(recorder.communicate(), (b"ok\n", b""))
        self.assertEqual(recorder.returncode, 0)
        self.assertEqual(self.calltrace("replay").stdout, b"ok\n")
        self.assertEqual(self.outlines("in_child"), {"1": "", "1.1": "in_child"})


class Kernel(scenario_support.TestCase):
    source = "processes/kernel.c"

    def check_warning(self, name, words, call, error):
        recorded = self.record(self.compile(self.source), name)
        self.assertIn(words, recorded.stderr)
        self.assertIn(words, self.calltrace("info").stdout)
        self.assertEqual(self.calltrace("replay").stdout, b"ok\n")
        self.assertIn(error, [node.get("error") for node in support.find_calls(self.tree(), call)])

    def test_descriptor_passed_over_a_socket(self):
        self.assertRegex(self.scenario("pass_descriptor"), r"^carried by \d+\n")
        self.assertEqual(self.outlines("sendmsg", "recvmsg"),
                         {"1": "recvmsg(recvmsg)", "1.1": "sendmsg(sendmsg)"})

    def test_epoll_batches_replay_as_they_came(self):
        output = self.round_trip(self.compile("processes/socket_epoll.c"))
        counts = self.counts()
        self.assertEqual(output, f"calls per_batch {counts['per_batch']}\n"
                                 f"calls per_byte {counts['per_byte']}\n")

    def test_inotify(self):
        self.assertEqual(self.scenario("watch_folder"), "appeared\nok\n")
        self.assertEqual(self.outlines("inotify_init"), {"1": "inotify_init(inotify_init)"})

    def test_unknown_ioctl_is_named(self):
        self.check_warning("unknown_ioctl", b"0x7a7a is unknown", "ioctl", "ENOTTY")

    def test_ptrace_is_named(self):
        self.check_warning("trace_me", b"uses ptrace", "ptrace", "EPERM")

    def test_maps_hide_the_region(self):
        recorded = self.record(self.compile(self.source), "read_maps")
        self.assertNotIn(b"[vdso]", recorded.stdout)
        self.assert_replays(recorded)
        self.assertEqual(self.counts()["fputs"], recorded.stdout.count(b"\n") - 1)

    def test_fixed_mapping_over_the_region_is_named(self):
        recorded = self.record(self.compile(self.source), "map_over_region", status=125)
        self.assertIn(b"0x7e9000000000", recorded.stderr)
        self.assertEqual(recorded.stdout, b"")


class Server(scenario_support.TestCase):
    def test_replays_with_no_client(self):
        page = self.write("page.txt", "served\n")
        with open(self.folder / "log", "wb") as log:
            recorder = self.start(support.CALLTRACE, "record", "/usr/bin/python3", "-u", "-m",
                                  "http.server", "--bind", "127.0.0.1", "0", stderr=log)
        banner = self.read_until(recorder.stdout.fileno(), b"\n")
        port = int(re.search(rb"port (\d+)", banner)[1])
        for _ in range(200):
            client = http.client.HTTPConnection("127.0.0.1", port, scenario_support.PATIENCE)
            client.request("GET", "/page.txt")
            self.assertEqual(client.getresponse().read(), b"served\n")
            client.close()
        recorder.terminate()
        self.assertEqual(recorder.wait(), 143)
        page.unlink()
        replayed = self.calltrace("replay")
        self.assertEqual(replayed.stdout, banner)
        self.assertEqual(replayed.stderr, (self.folder / "log").read_bytes())
        self.assertEqual(replayed.stderr.count(b"GET /page.txt"), 200)
        self.assertEqual(self.counts()["SimpleHTTPRequestHandler.do_GET"], 200)
