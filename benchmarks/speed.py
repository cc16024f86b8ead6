"""Times the add-on, each figure beside its baseline in the same run: `python benchmarks/speed.py [NAME]...`"""

from timing import exit_with, print_table  # isort: skip

import sys

import bake_speed
import preview_speed
import robot_speed

import motion2motion
from motion2motion.cli import silence_blender

SUITES = {suite.__name__: suite for module in (bake_speed, preview_speed, robot_speed) for suite in module.SUITES}


def main():
    if unknown := [name for name in sys.argv[1:] if name not in SUITES]:
        print(f'There is no benchmark "{unknown[0]}". Choose from {", ".join(SUITES)}.', file=sys.stderr)
        return 2
    silence_blender()
    motion2motion.register()
    return print_table(row for name in sys.argv[1:] or SUITES for row in SUITES[name]())


if __name__ == "__main__":
    exit_with(main)
