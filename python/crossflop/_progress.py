"""Shows a run's messages on stderr, and its progress once it has lasted a while."""

import shutil
import sys
import time

# The seconds before any progress is shown, and between two lines of it in a log.
QUIET_SECONDS = 1.0
LOG_SECONDS = 5.0


class Progress:
    """The engine calls this between rows and samples, and while it waits for a worker."""

    def __init__(self, is_shown: bool) -> None:
        self.is_shown = is_shown
        # A terminal or a notebook can write over a line.
        self.rewrites = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__)
        self.due = time.monotonic() + QUIET_SECONDS
        self.tasks = self.done = self.width = 0
        # The line that is yet to be shown.
        self.line: str | None = None

    def queued(self, tasks: int) -> None:
        self.tasks += tasks

    def finished(self) -> None:
        self.done, self.line = self.done + 1, None

    def started(self, work: str) -> None:
        self.line = f"{self.done}/{self.tasks} {work}"
        self.show()

    def show(self) -> None:
        if not self.is_shown or self.line is None or time.monotonic() < self.due:
            return
        line, self.line = self.line, None
        if self.rewrites:
            line = line[: shutil.get_terminal_size().columns - 1]
            print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)
            self.width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)
            self.due = time.monotonic() + LOG_SECONDS

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)
            self.width = 0

    def say(self, line: str) -> None:
        self.clear()
        print(line, file=sys.stderr, flush=True)
