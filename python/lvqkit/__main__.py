"""The lvq command."""

import signal
import sys

from . import _core


def main() -> None:
    # The command handles Ctrl-C itself; Python's handler would only note it for afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.main(["lvq", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
