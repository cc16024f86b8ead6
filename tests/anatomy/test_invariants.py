"""The same motion gives the same result however its files are written, and a small change gives a small change."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import disguises
import numpy as np
import pytest
from characters import transferred

ON_BOTH = ("a_pose", "hair", "twist_bones", "helpers", "loose_feet", "names", "rolls", "tails", "units", "yaw")
CASES = [("soccer", "alien"), ("punch", "knight"), ("walk", "fox"), ("trot", "pony"), ("attack", "raptor")]


def disguised(character, choices, random, but=()):
    chosen = [name for name in choices if random.random() < 0.5 and name not in but]
    for name in chosen:
        character = getattr(disguises, name)(character, random)
    return character, chosen


def frame_of(character):
    """The bones of its trunk and limbs."""
    kinds = ("spine", "head", "leg", "arm", "tail")
    return np.concatenate([joints for kind in kinds for joints, _ in disguises.parts_of(character, kind)])


def apart(first, second, target):
    """The farthest that a joint is from its counterpart, in body sizes. Where the path starts does not count."""
    gaps = (first - second)[:, frame_of(target)]
    gaps[..., :2] -= gaps[..., :2].mean(axis=(0, 1))
    return np.linalg.norm(gaps, axis=-1).max() / target.bones.size


@pytest.mark.slow
@pytest.mark.parametrize("case", range(len(CASES)), ids=map("-".join, CASES))
def test_any_mix_of_disguises_gives_the_same_result(sample, case):
    source, target = map(sample, CASES[case])
    plain = transferred(source, target)
    for seed in range(2):
        random = np.random.default_rng([case, seed])
        other_source, worn = disguised(source, ON_BOTH, random)
        other_target, also = disguised(target, ON_BOTH, random, but=["a_pose"] * (CASES[case][1] == "knight"))
        # The path keeps its direction in the world, so it turns with the source.
        turn = other_source.placement / np.linalg.norm(other_source.placement[0])
        result = transferred(other_source, other_target)[:, : len(target.bones)] @ turn
        assert apart(result / np.linalg.norm(other_target.placement[0]), plain, target) < 0.01, (worn, also)


@pytest.mark.xfail(
    reason="Where a stocky target's hands meet its body, its rest pose still moves them by about 2%.",
    raises=AssertionError,
    strict=True,
)
def test_a_stocky_targets_arms_may_rest_lower(sample):
    source, target = sample("punch"), sample("knight")
    lowered = disguises.a_pose(target, np.random.default_rng(1))
    assert apart(transferred(source, lowered), transferred(source, target), target) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_a_source_with_another_axis_up_gives_the_same_result(sample, case):
    source, target = map(sample, case)
    lying = disguises.up_axis(source, np.random.default_rng(len(case[0])))
    assert apart(transferred(lying, target), transferred(source, target), target) < 0.01


def leaning(character, degrees):
    """Its trunk leans forward at rest, by this much more. It has no examples, so they cannot hold it steady."""
    bones, spine = character.bones, disguises.parts_of(character, "spine")[0][0]
    turns = np.tile(np.eye(3, dtype=np.float32), (len(bones), 1, 1))
    turns[bones.subtree(spine[-2])] = disguises.rot.about_axis(0, np.radians(degrees))
    return replace(disguises.at_rest_in(character, turns), clips={})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "change", "least", "most"),
    [
        (("soccer", "alien"), lambda body, factor: disguises.stretched(body, "leg", factor), 1, 1.8),
        (("punch", "knight"), lambda body, factor: disguises.stretched(body, "arm", factor), 0.7, 1.5),
        (("punch", "alien"), leaning, 0, 70),
    ],
    ids=["legs", "arms", "lean"],
)
def test_there_is_no_cliff_as_proportions_change(sample, case, change, least, most):
    """A slope gets smaller as the steepest step is halved again and again. A cliff does not."""
    source, target = map(sample, case)
    hips = disguises.parts_of(target, "spine")[0][0][:1]

    @cache
    def result(amount):
        joints = transferred(source, change(target, amount))
        return joints - joints[:, hips]  # since the stride grows with the legs

    def step(ends):
        return apart(*map(result, ends), target)

    amounts = np.linspace(least, most, 5)
    for _ in range(6):
        steepest = max(pairwise(amounts), key=step)
        amounts = np.linspace(*steepest, 3)
    assert step(steepest) < 0.01, steepest
