"""Stands in for `motion2motion transfer`, and performs the source live, so that the gauntlet can judge live input.

python ../shared/gauntlet/score.py walk-to-dog --command "python benchmarks/performed.py --drop 0.05"

The sender is the shared `vmc-send`, which needs python-osc. It sends to the port that the command has just opened.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

SHARED = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drop", default="0", help="the share of datagrams to lose")
    parser.add_argument("--split", default="5", help="messages to a datagram")
    parser.add_argument("command", choices=["transfer"])
    parser.add_argument("--source", required=True)
    options, others = parser.parse_known_args()
    command = [sys.executable, "-m", "motion2motion.cli", "live", "--port", "0", *others]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
        for line in listener.stdout:
            print(line, end="")
            if ready := re.match(r"Listening on port (\d+)", line):
                sending = ["--port", ready[1], "--drop", options.drop, "--split", options.split]
                if subprocess.run([sys.executable, SHARED / "tools" / "vmc-send", options.source, *sending]).returncode:
                    listener.terminate()
    return listener.returncode


if __name__ == "__main__":
    sys.exit(main())
