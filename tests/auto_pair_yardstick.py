"""Scores Auto Pair on the yardstick's travelling cases: with the pairs withheld, then with the names scrambled too.

    python tests/auto_pair_yardstick.py [--command motion2motion] [--keep FOLDER] [CASE...]

The scorer starts this script as its product. It passes the work on to the real one, less the pairs file.
"""

import argparse
import json
import math
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

YARDSTICK = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "yardstick"
JOINT = re.compile(r"(?<=ROOT ).+|(?<=JOINT ).+")
SPIDER_LEG = re.compile(r"leg_[a-d]_(?=(?:\d|tip)_[lr]\b)")


def side(name):
    """As the yardstick's rigs spell it."""
    name = name.lower()
    return "l" if re.search("^left|_l$", name) else "r" if re.search("^right|_r$", name) else ""


def renamed(clip, names):
    return JOINT.sub(lambda joint: names[joint[0].strip()], clip.read_text())


def disguises(clip, scrambled):
    names = [name.strip() for name in JOINT.findall(clip.read_text())]
    numbers = random.Random(len(names)).sample(range(len(names)), len(names))
    return {name: f"Bone.{number:03}" if scrambled else name for name, number in zip(names, numbers, strict=True)}


def transfer(command, source, examples, output, scrambled):
    """Run the product with no pairs, and return those it printed, under their true names."""
    ours, theirs = disguises(source, scrambled), disguises(examples[0], scrambled)
    true_ours, true_theirs = ({shown: true for true, shown in names.items()} for names in (ours, theirs))
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.bvh")
        arguments = ["--output", result]
        for number, clip in enumerate([source, *examples]):
            copy = Path(scratch, f"{number}.bvh")
            copy.write_text(renamed(clip, theirs if number else ours))
            arguments += ["--example" if number else "--source", copy]
        printed = subprocess.run([*shlex.split(command), "transfer", *arguments], stdout=subprocess.PIPE, check=True)
        pairs = [(true_ours[a], true_theirs[b]) for a, b in re.findall(r"(\S+) -> (\S+)", printed.stdout.decode())]
        if not pairs:
            sys.exit("No pairs were printed.")
        if swapped := [(a, b) for a, b in pairs if side(a) != side(b)]:
            sys.exit(f"Sides are swapped: {swapped}")
        output.write_text(renamed(result, true_theirs))
    return pairs


def as_paired(case, command, scrambled, folder):
    """The case, with the limbs that Auto Pair chose."""
    source, *examples = (YARDSTICK / "clips" / f"{name}.bvh" for name in [case["source"], *case["examples"]])
    paired = dict(transfer(command, source, examples, folder / "trial.bvh", scrambled))
    if {"LeftHand", "RightHand"} <= paired.keys():
        # Paired arms must swing as the source's do, and so cannot also stay where the examples hold them.
        arms = [[f"{side}Arm", f"{side}Hand"] for side in ("Left", "Right")]
        limbs = case["limbs"] + [[arm, [paired[bone] for bone in arm]] for arm in arms]
        return case | {"limbs": limbs, "limits": case.get("limits", {}) | {"strange": [0, math.inf]}}
    if not SPIDER_LEG.search(json.dumps(case["pairs"])):
        return case
    # A spider's case names one pair of its legs, and any pair would do.
    (leg,) = {SPIDER_LEG.match(paired[thigh])[0] for thigh in ("LeftUpLeg", "RightUpLeg")}
    return case | {key: json.loads(SPIDER_LEG.sub(leg, json.dumps(case[key]))) for key in ("pairs", "limbs")}


def score(options, scrambled):
    print("Names scrambled" if scrambled else "Pairs withheld", flush=True)
    cases = [case for case in json.loads((YARDSTICK / "cases.json").read_text()) if case.get("travels")]
    cases = [case for case in cases if not options.names or case["name"] in options.names]
    with tempfile.TemporaryDirectory() as scratch:
        listed = Path(scratch, "cases.json")
        listed.write_text(json.dumps([as_paired(c, options.command, scrambled, listed.parent) for c in cases]))
        stand_in = shlex.join([sys.executable, __file__, "--command", options.command, *["--scrambled"] * scrambled])
        keep = ["--keep", options.keep / ("scrambled" if scrambled else "withheld")] if options.keep else []
        scorer = [sys.executable, YARDSTICK / "score.py", *options.names, "--cases", listed, "--command", stand_in]
        return subprocess.run([*scorer, *keep], check=False).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="cases to run; all that travel by default")
    parser.add_argument("--command", default="motion2motion", help="how to start the product")
    parser.add_argument("--keep", type=Path, help="keep each case's files and a picture in this folder")
    from_scorer = {"help": argparse.SUPPRESS}
    parser.add_argument("--scrambled", action="store_true", **from_scorer)
    parser.add_argument("--example", type=Path, action="append", **from_scorer)
    for flag in ("--source", "--pairs", "--output"):
        parser.add_argument(flag, type=Path, **from_scorer)
    options = parser.parse_args()
    if options.names == ["transfer"]:
        transfer(options.command, options.source, options.example, options.output, options.scrambled)
        return 0
    return int(any([score(options, scrambled=False), score(options, scrambled=True)]))


if __name__ == "__main__":
    sys.exit(main())
