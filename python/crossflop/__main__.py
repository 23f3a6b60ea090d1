"""The `crossflop` command."""

import signal
import sys

from . import _native
from ._workers import configure


def main() -> None:
    # The command handles Ctrl-C by itself, and Python's handler would put it off until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    configure()
    sys.exit(_native.command(["crossflop", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
