"""How far the review's verdicts agree with the scorers: `python benchmarks/verdicts.py SET... [--faults aside]`

Each case is set up as `motion2motion transfer` does it, and baked at the defaults and again with each fault of
`verdicts_faults.py`. A scorer judges the bake on its mesh. A set is gauntlet, repertoire, a seed for the gauntlet's
redraw, or tuned or aside from `acting.py`.
"""

import argparse
import io
import runpy
import sys
from collections import Counter
from contextlib import nullcontext, redirect_stdout
from functools import cache
from pathlib import Path

import bpy
import numpy as np
import verdicts_faults
from timing import exit_with

from motion2motion import cli
from motion2motion.cli import output, setup, transfer
from motion2motion.scene.animation.actions import scene_fps
from motion2motion.scene.review.review import review_action
from motion2motion.scene.transfer.bake import bake

FURTHER = runpy.run_path(str(Path(__file__).with_name("acting.py")))
SHARED = FURTHER["SHARED"]
sys.path[:0] = [str(SHARED / "repertoire"), str(SHARED / "gauntlet")]  # the scorers have an `acting` too
GAUNTLET, REPERTOIRE = (runpy.run_path(str(SHARED / name / "score.py")) for name in ("gauntlet", "repertoire"))
acting, figures, takes = (REPERTOIRE[name] for name in ("acting", "figures", "takes"))
RIGS, REPERTOIRE_CASES = REPERTOIRE["load"](SHARED / "repertoire" / "cases.json", SHARED)
RIGS = {name: rig | FURTHER["RIGS"].get(name, {}) for name, rig in RIGS.items()}
GOOD, PLANTED_GOOD, MISS = "good results", "results with a planted fault that the scorer still passes", "misses"
MOST_MISSES, LEAST_GOOD = 0.1, 0.85


def cases_of(name):
    if name == "repertoire":
        return REPERTOIRE_CASES
    if name in FURTHER["SETS"]:
        groups = {case["group"]: case for case in REPERTOIRE_CASES}
        return [
            groups[group]
            | {"name": f"{source}-{action}-to-{target}", "source": source, "action": action, "target": target}
            for group, source, action, targets in FURTHER["SETS"][name]
            for target in targets.split()
        ]
    cases = GAUNTLET["load"](SHARED / "gauntlet" / "cases.json", SHARED)[1].values()
    return [case if name == "gauntlet" else GAUNTLET["redrawn"](case, RIGS, int(name)) for case in cases]


def set_up(case):
    """The target, in a new scene."""
    flags = [
        "--source",
        RIGS[case["source"]]["file"],
        "--target",
        RIGS[case["target"]]["file"],
        "--output",
        "unused.glb",
    ]
    flags += ["--source-action", case["action"]] if "action" in case else []
    flags += ["--no-examples"] if case["group"] == "bare" else []
    for role in ("idle", "walk", *case.get("also_given", ())) if "like" in case else ():
        flags += ["--example-action", RIGS[case["target"]]["clips"][role]]
    parser = argparse.ArgumentParser()
    transfer.add_parser(parser.add_subparsers())
    options = parser.parse_args(["transfer", *map(str, flags)])
    cli.start_blender()
    target = setup.open_target(options)
    target_fps = scene_fps(bpy.context.scene)
    setup.load_source(target, options, output.result_fps(target, options))
    setup.set_examples(target, options, target_fps)
    setup.set_pairs(target, options)
    return target


def results_of(case, faults):
    """For no fault and for each that changes the result: the review, and the bake as the scorers read it."""
    target, results = set_up(case), {}
    planted = {name: fault for name, (fault, groups) in faults.items() if case["group"] in groups.split()}
    for name, fault in {"": nullcontext(), **planted}.items():
        with fault:
            action = bake(target, bpy.context.scene)
        review = review_action(target, action, bpy.context.scene)
        if results and is_same(review, results[""][0]):
            continue
        results[name] = review, acting.read(target, RIGS[case["target"]])
    return results


def is_same(review, other):
    gaps = review.result.motion.positions - other.result.motion.positions
    return np.abs(gaps).max() < 0.003 * review.result.character.size


@cache
def artists_clips(name, actions):
    armature = takes.open_file(RIGS[name]["file"])
    return [acting.read(armature, RIGS[name], action) for action in actions]


@cache
def source_of(name, action, count):
    """The source's take, and its stance."""
    rig = RIGS[name]
    armature = takes.open_file(rig["file"])
    take = takes.read(armature, rig, action, count)
    return take, figures.Stance.of(takes.read(armature, rig, rig["stands"]) if "stands" in rig else take)


def missed(case, result):
    """The scorer's figures that are outside their limits."""
    rig, checks = RIGS[case["target"]], case["checks"].split()
    names = tuple(rig["clips"].values()) if "like" in case else (rig["stands"], *rig.get("moves", ()))
    clips = artists_clips(case["target"], names)
    source, source_stance = source_of(case["source"], case.get("action"), len(result.take.joints))
    references, stances = [clip.take for clip in clips], (source_stance, figures.Stance.of(clips[0].take))
    if "like" in case:
        if "quick" in checks:
            result = acting.Clip(acting.travelling(result.take, stances[1]), result.tail)
        limits, artists = REPERTOIRE["LIMITS"], clips[names.index(rig["clips"][case["like"]])]
        found = figures.measure(
            [c for c in checks if c in REPERTOIRE["SOUND"]], source, result.take, references, stances
        )
        found |= acting.measure(checks, result, artists, source, stances)
    else:
        limits = GAUNTLET["LIMITS"] | case.get("limits", {})
        found = figures.measure(checks, source, result.take, references, stances)
    return [name for name, value in found.items() if name in limits and not limits[name][0] <= value <= limits[name][1]]


def main():
    cli.silence_blender()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="SET")
    parser.add_argument("--faults", nargs="*", choices=("tuned", "aside"), default=["tuned"])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="cases or groups")
    options = parser.parse_args()
    faults = {name: fault for kind in options.faults for name, fault in getattr(verdicts_faults, kind.upper()).items()}
    totals, passed = Counter(), Counter()
    for case in (case for name in options.sets for case in cases_of(name)):
        if options.only and not {case["name"], case["group"]} & set(options.only):
            continue
        with redirect_stdout(io.StringIO()):  # the set-up prints its pairs
            results = results_of(case, faults)
        for fault, (review, result) in results.items():
            with redirect_stdout(io.StringIO()):
                figures_missed = missed(case, result)
            kind = MISS if figures_missed else PLANTED_GOOD if fault else GOOD
            totals[kind] += 1
            passed[kind] += review.verdict == "PASS"
            score = f"MISS {','.join(figures_missed)}" if figures_missed else "ok"
            print(f"{case['name']:45} | {fault:21} | {score:24} | {review.summary}")
    for kind in (GOOD, PLANTED_GOOD, MISS):
        print(f"The review passed {passed[kind]} of {totals[kind]} {kind}.")
    return int(passed[MISS] > MOST_MISSES * totals[MISS] or passed[GOOD] < LEAST_GOOD * totals[GOOD])


if __name__ == "__main__":
    exit_with(main)
