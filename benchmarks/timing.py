"""What the benchmarks share: taking times by turns, printing the rows of docs/performance.md, and exiting."""

import io
import os
import platform
import sys
import time
import traceback
from contextlib import redirect_stdout

# Some machines pin these to an old processor's code, which halves numpy's speed. So import this before numpy.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import bpy  # noqa: E402
import numpy as np  # noqa: E402

REPEATS = int(os.environ.get("M2M_REPEATS", 5))
LONG_REPEATS = min(REPEATS, 2)  # of work that takes several seconds
LINEAR = 12  # the most that ten times the work may cost
FRAME = 1 / 30  # seconds


def timed(work, *arguments, **options):
    """In processor time, which other programs on the machine disturb least."""
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def by_turns(*measures, repeats=REPEATS):
    """The median of each, taken by turns so that a spell in which the machine is slow falls on all of them alike."""
    return np.median([[measure() for measure in measures] for _ in range(repeats)], axis=0)


def _time(seconds):
    return f"{1e3 * seconds:,.0f} ms" if seconds >= 0.1 else f"{1e3 * seconds:.3g} ms"


def print_table(rows):
    """A row is a label, our seconds, the baseline's or None, and their ratio's limit or None. Returns a status."""
    print(f"Blender {bpy.app.version_string}, numpy {np.__version__}, {os.cpu_count()} cores, {platform.machine()}\n")
    print("| Work | Ours | Baseline | Ratio | Limit |\n|---|---|---|---|---|", flush=True)
    table, missed = sys.stdout, False
    with redirect_stdout(io.StringIO()):  # operators print their reports
        for label, ours, baseline, limit in rows:
            ratio = ours / (baseline or 1)
            times = f"{_time(ours)} | {_time(baseline)}" if baseline else " | "
            verdict = ", **over**" * bool(limit and ratio > limit)
            print(
                f"| {label} | {times} | {ratio:.2f}{verdict} | {f'{limit:.2g}' if limit else ''} |",
                file=table,
                flush=True,
            )
            missed |= bool(verdict)
    return int(missed)


def exit_with(main):
    """Run it and exit with its status at once, since the bpy wheels can hang as the interpreter shuts down."""
    try:
        status = main() or 0
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)
