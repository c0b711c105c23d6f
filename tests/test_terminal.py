"""Recording on a terminal: input, Ctrl-C and job control."""
import fcntl
import os
import shlex
import signal
import struct
import termios

import scenario_support
import support

CTRL_C, CTRL_Z = b"\x03", b"\x1a"
CONVERSATION = b"91 columns; name?\nhello world\nok\n"


def take_terminal():
    """Undoes what a test run in the background inherits, too."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in signal.SIGINT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        signal.signal(number, signal.SIG_DFL)


class Terminal(scenario_support.TestCase):
    def setUp(self):
        super().setUp()
        self.recording = [str(support.CALLTRACE), "record",
                          str(self.compile("processes/terminal.c"))]
        self.master, self.slave = os.openpty()
        self.addCleanup(os.close, self.master)
        self.addCleanup(os.close, self.slave)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 24, 91, 0, 0))

    def start_on_terminal(self, *argv, **options):
        return self.start(*argv, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                          start_new_session=True, preexec_fn=take_terminal, **options)

    def exchange(self, keys, answer):
        os.write(self.master, keys)
        return self.read_until(self.master, answer)

    def check_conversation(self):
        self.assertEqual(self.calltrace("replay").stdout, CONVERSATION)
        self.assertEqual(self.outlines("converse", "greet"), {"1": "converse(greet)"})

    def check_interrupt(self, name):
        recorder = self.start_on_terminal(*self.recording, name)
        self.read_until(self.master, b"hanging\r\n")
        os.write(self.master, CTRL_C)
        self.assertEqual(recorder.wait(scenario_support.PATIENCE), -signal.SIGINT)
        self.assertEqual(self.calltrace("replay").stdout, b"hanging\n")
        tree = self.tree()
        self.assertEqual((tree["complete"], tree["exit"]), (True, {"signal": "SIGINT"}))
        [hung] = support.find_calls(tree, name)
        self.assertEqual(hung["end"], "open")
        self.assertEqual(support.count_calls(hung)["SIGINT"], 1)

    def test_an_interactive_program_keeps_its_terminal(self):
        recorder = self.start_on_terminal(*self.recording, "converse")
        self.read_until(self.master, b"name?")
        self.exchange(b"world\n", b"hello world")
        self.assertEqual(recorder.wait(scenario_support.PATIENCE), 0)
        self.check_conversation()

    def test_ctrl_c_in_a_loop(self):
        self.check_interrupt("spin")

    def test_ctrl_c_in_a_system_call(self):
        self.check_interrupt("block")

    def test_ctrl_c_stops_a_loop_of_recordings(self):
        shell = self.start_on_terminal(
            "bash", "-c", f"for i in 1 2; do {shlex.join(self.recording)} block; exit 9; done")
        self.read_until(self.master, b"hanging\r\n")
        os.write(self.master, CTRL_C)
        self.assertEqual(shell.wait(scenario_support.PATIENCE), -signal.SIGINT)

    def test_a_program_that_handles_ctrl_c_keeps_its_status(self):
        recorder = self.start_on_terminal(
            support.CALLTRACE, "record", "sh", "-c",
            "trap 'exit 7' INT; echo ready; while :; do :; done")
        self.read_until(self.master, b"ready\r\n")
        os.write(self.master, CTRL_C)
        self.assertEqual(recorder.wait(scenario_support.PATIENCE), 7)

    def test_a_program_that_interrupts_only_itself_gives_a_status(self):
        recorder = self.start_on_terminal(support.CALLTRACE, "record", "sh", "-c", "kill -INT $$")
        self.assertEqual(recorder.wait(scenario_support.PATIENCE), 128 + signal.SIGINT)

    def test_ctrl_z_and_fg(self):
        self.start_on_terminal("bash", "--norc", "--noediting", "+o", "history", "-i",
                               env={"PS1": "ready> ", "PATH": os.environ["PATH"]})
        self.read_until(self.master, b"ready> ")
        self.exchange(shlex.join([*self.recording, "converse"]).encode() + b"\n", b"name?\r\n")
        self.assertIn(b"Stopped", self.exchange(CTRL_Z, b"ready> "))
        self.exchange(b"fg\n", b"converse\r\n")
        self.assertIn(b"hello world", self.exchange(b"world\n", b"ready> "))
        self.assertIn(b"status 0", self.exchange(b"echo status $?\n", b"ready> "))
        self.check_conversation()
