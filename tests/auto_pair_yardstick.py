"""Scores Auto Pair on the yardstick's travelling cases: with the pairs withheld, then with the names scrambled too.

python tests/auto_pair_yardstick.py [--command motion2motion] [--keep FOLDER] [CASE...]
"""

import argparse
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

YARDSTICK = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "yardstick"
sys.path.insert(0, str(YARDSTICK))

import clip  # noqa: E402
import measure  # noqa: E402
import score  # noqa: E402

# The Knight's examples hold its arms out. Paired arms hang as the source's do, which puts `strange` at 0.13, so they
# are judged by `follow`. Its trunk, head and toes are paired too, and take poses that no example has: the joints
# outside the arms are at 0.039, and are held to the yardstick's limit for a gesture that the examples lack.
STRANGE_WITHOUT_ARMS = (0, 0.05)
JOINT = re.compile(r"(?<=ROOT ).+|(?<=JOINT ).+")
SPIDER_LEG = re.compile(r"leg_[a-d]_(?=(?:\d|tip)_[lr]\b)")


def side(name):
    """As the yardstick's rigs spell it."""
    name = name.lower()
    return "l" if re.search("^left|_l$", name) else "r" if re.search("^right|_r$", name) else ""


def renamed(path, names):
    return JOINT.sub(lambda joint: names[joint[0].strip()], path.read_text())


def disguises(path, scrambled):
    names = [name.strip() for name in JOINT.findall(path.read_text())]
    numbers = random.Random(len(names)).sample(range(len(names)), len(names))
    return {name: f"Bone.{number:03}" if scrambled else name for name, number in zip(names, numbers, strict=True)}


def transfer(command, source, examples, output, scrambled):
    """Run the product with no pairs, and return those it printed, under their true names."""
    ours, theirs = disguises(source, scrambled), disguises(examples[0], scrambled)
    true_ours, true_theirs = ({shown: true for true, shown in names.items()} for names in (ours, theirs))
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.bvh")
        arguments = ["--output", result]
        for number, path in enumerate([source, *examples]):
            copy = Path(scratch, f"{number}.bvh")
            copy.write_text(renamed(path, theirs if number else ours))
            arguments += ["--example" if number else "--source", copy]
        printed = subprocess.run([*shlex.split(command), "transfer", *arguments], stdout=subprocess.PIPE, check=True)
        pairs = [(true_ours[a], true_theirs[b]) for a, b in re.findall(r"(\S+) -> (\S+)", printed.stdout.decode())]
        if not pairs:
            sys.exit("No pairs were printed.")
        if swapped := [(a, b) for a, b in pairs if side(a) != side(b)]:
            sys.exit(f"Sides are swapped: {swapped}")
        output.write_text(renamed(result, true_theirs))
    return pairs


def strangeness_without(bones, result, examples):
    """The yardstick's `strange`, over the joints that these bones do not move."""
    names, parents, moved = examples[0].names, examples[0].parents, set()
    for joint, parent in enumerate(parents):
        if parent in moved or (parent >= 0 and names[parent] in bones):
            moved.add(joint)
    kept = [name for joint, name in enumerate(names) if joint not in moved]
    made, *known = (measure.poses(one)[:, one.index(kept)].reshape(len(one), -1) for one in [result, *examples])
    return cdist(made, np.concatenate(known)).min(axis=1).mean() / np.sqrt(len(kept))


def judge(case, command, scrambled, folder, picture):
    """The figures and their limits, on the limbs that Auto Pair chose."""
    paths = [score.path_of(name) for name in [case["source"], *case["examples"]]]
    paired = dict(transfer(command, paths[0], paths[1:], folder / "result.bvh", scrambled))
    result, source, *examples = map(clip.read, [folder / "result.bvh", *paths])
    if picture:
        score.draw([source, result], folder / "strip.png")
    if SPIDER_LEG.search(json.dumps(case["pairs"])):  # the case names one pair of its legs, and any pair would do
        (leg,) = {SPIDER_LEG.match(paired[thigh])[0] for thigh in ("LeftUpLeg", "RightUpLeg")}
        case = case | {key: json.loads(SPIDER_LEG.sub(leg, json.dumps(case[key]))) for key in ("pairs", "limbs")}
    arms = [[f"{side}Arm", f"{side}Hand"] for side in ("Left", "Right") if f"{side}Hand" in paired]
    limbs = case["limbs"] + [[arm, [paired[bone] for bone in arm]] for arm in arms]
    found = measure.figures(case | {"limbs": limbs}, source, examples, result, None)
    limits = score.LIMITS | case.get("limits", {})
    if arms:
        found["strange"] = strangeness_without({paired[upper_arm] for upper_arm, _ in arms}, result, examples)
        limits["strange"] = STRANGE_WITHOUT_ARMS
    return found, limits


def main():
    cases = {case["name"]: case for case in json.loads((YARDSTICK / "cases.json").read_text()) if case.get("travels")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="cases to run; all that travel by default")
    parser.add_argument("--command", default="motion2motion", help="how to start the product")
    parser.add_argument("--keep", type=Path, help="keep each case's result and a picture in this folder")
    options = parser.parse_args()
    if unknown := set(options.names) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    misses = 0
    with tempfile.TemporaryDirectory() as scratch:
        for trial, name in product(("withheld", "scrambled"), options.names or cases):
            folder = (options.keep or Path(scratch)) / trial / name
            folder.mkdir(parents=True, exist_ok=True)
            found, limits = judge(cases[name], options.command, trial == "scrambled", folder, bool(options.keep))
            missed = [figure for figure, value in found.items() if not limits[figure][0] <= value <= limits[figure][1]]
            line = " ".join(f"{figure}={value:.3f}{'!' * (figure in missed)}" for figure, value in found.items())
            print(f"{'MISS' if missed else 'ok  '} {trial:9} {name:15} {line}", flush=True)
            misses += bool(missed)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
