"""A program on a real pseudo-terminal, and the screen that a person would see."""

import os
import pty
import select
import signal
import termios
import time

import pyte

TIMEOUT_S = 30
ENTER, CTRL_C, UP = "\r", "\x03", "\x1b[A"


class Terminal:
    def __init__(self, command, cwd, env, columns=80, rows=30):
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        # The line editor asks where the cursor is.
        self.screen.write_process_input = self.press
        self.stream, self.raw = pyte.ByteStream(self.screen), b""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            termios.tcsetwinsize(0, (rows, columns))
            os.chdir(cwd)
            os.execve(command[0], list(map(str, command)), {"TERM": "xterm-256color", **env})

    def press(self, keys):
        os.write(self.fd, keys.encode())

    def lines(self):
        columns = range(self.screen.columns)
        gone = ["".join(row[x].data for x in columns) for row in self.screen.history.top]
        return "\n".join(line.rstrip() for line in gone + self.screen.display).rstrip().split("\n")

    def text(self):
        return " ".join(" ".join(self.lines()).split())

    def read(self, wait_s):
        """False once the program has gone."""
        while select.select([self.fd], [], [], wait_s)[0]:
            try:
                data = os.read(self.fd, 65536)
            except OSError:
                return False
            self.raw += data
            self.stream.feed(data)
            wait_s = 0
        return True

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            may_yet = self.read(0.02) and time.monotonic() < deadline
            assert may_yet or condition(), "\n".join(self.lines())

    def expect(self, text, times=1):
        self.until(lambda: self.text().count(text) >= times)

    def at_prompt(self, line="›"):
        """Waits until that is all the last line holds, and no run is going on."""
        self.until(lambda: self.lines()[-1] == line and "Ctrl-C stops ·" not in self.text())

    def send(self, line, expected):
        """Sends a line, and waits until `expected` has appeared once more, apart from that line."""
        times = self.text().count(expected) + line.count(expected) + 1
        self.press(line + ENTER)
        self.expect(expected, times)

    def exit_status(self):
        self.until(lambda: not self.read(0.02))
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def close(self):
        try:
            if os.waitpid(self.pid, os.WNOHANG)[0] == 0:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
        except ChildProcessError:
            pass
        os.close(self.fd)
