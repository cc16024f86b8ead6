"""How real rigs are read, and what Auto Pair makes of them."""

from dataclasses import replace

import bpy
import characters
import disguises
import numpy as np
import pytest
from characters import auto_pairs

from motion2motion.scene.setup.pairs import target_body


def parts(sample, character):
    """The body, and its parts' bones by kind, for the left side and the midline."""
    body, found = target_body(characters.set_up(sample("walk"), character)[1], bpy.context.scene), {}
    for part in (part for part in body.parts if part.side >= 0):
        found.setdefault(part.kind, []).append([body.skeleton.names[joint] for joint in part.joints])
    return body, found


def test_a_stocky_person_has_a_whole_spine(sample):
    assert parts(sample, sample("knight"))[1]["spine"] == [["hips", "spine", "chest"]]


def test_a_raptor_stands_at_rest_and_its_arms_start_beyond_their_girdle(sample):
    body, _ = parts(sample, sample("raptor"))
    assert body.stands_at_rest and len(body.legs) == 2
    assert [body.skeleton.names[j] for j in body.all("arm", 1)[0].main] == [
        "FrontUpLeg.L",
        "FrontLowLeg.L",
        "FrontFoot.L",
    ]


@pytest.mark.parametrize("turns", range(4))
def test_a_snake_faces_the_way_its_head_is(sample, turns):
    turn = disguises.rot.about_z(turns * np.pi / 2)
    body, found = parts(sample, disguises.placed(sample("snake"), turn))
    assert body.forward == pytest.approx(turn @ (0, -1, 0), abs=0.01)
    assert (found["head"], found["tail"][0][-1]) == ([["Head"]], "Tail3")


def test_a_walk_finds_the_hind_legs_of_a_dog_with_no_names(sample):
    found = auto_pairs(sample("walk"), sample("dog"))
    assert [found[bone] for bone in ("LeftUpLeg", "LeftFoot", "RightUpLeg")] == ["Bone.008", "Bone.010", "Bone.011"]


@pytest.mark.parametrize("clip", ["walk", "punch"])
def test_a_persons_legs_go_to_a_frogs_hind_legs(sample, clip):
    for source, target in auto_pairs(sample(clip), sample("frog")).items():
        assert target.startswith("Back") == any(word in source for word in ("Leg", "Foot", "thigh", "shin", "foot"))


def test_a_dog_on_a_dog_pairs_every_leg(sample):
    dog = sample("dog")
    other = disguises.names(dog, np.random.default_rng(0))
    found = {source: dog.bones.names[other.index(target)] for source, target in auto_pairs(dog, other).items()}
    legs = [dog.bones.names[bone] for joints, _ in disguises.parts_of(dog, "leg") for bone in joints]
    assert len(legs) == 12 and set(legs) <= set(found)
    assert all(source == target for source, target in found.items())


def test_an_attack_pairs_the_trunk_and_the_head(sample):
    found = auto_pairs(sample("attack"), sample("fox"))
    assert (found["Torso"], found["Head"]) == ("b_Spine02_03", "b_Head_05")


def test_legs_without_side_names_move_as_those_with_them(sample):
    knight = sample("knight")
    legs = [bone for joints, _ in disguises.parts_of(knight, "leg") for bone in joints]
    unsided = knight.with_bones(
        names=tuple(f"Bone{n}" if n in legs else name for n, name in enumerate(knight.bones.names))
    )
    results = [characters.transferred(sample("walk"), target)[:, legs] for target in (knight, unsided)]
    assert np.abs(results[0] - results[1]).max() < 0.01 * knight.bones.size


@pytest.mark.parametrize("name", ["pony", "fox", "knight"])
def test_feet_that_hang_from_the_root_stay_on_with_no_example_and_no_end_bone(sample, name):
    whole = sample(name)
    legs = [joints for joints, _ in disguises.parts_of(whole, "leg")]
    target = replace(disguises.without_end_bones(disguises.loose_feet(whole, None)), clips={})
    result = characters.transferred(sample("walk"), target)
    for joints in ([target.index(whole.bones.names[bone]) for bone in leg] for leg in legs):
        lengths = np.linalg.norm(np.diff(result[:, joints], axis=1), axis=-1)
        at_rest = np.linalg.norm(np.diff(target.bones.heads[joints], axis=0), axis=-1)
        assert np.abs(lengths - at_rest).max() < 0.005 * target.bones.size
        assert np.ptp(result[:, joints[-1], :2], axis=0).max() > at_rest.sum()


@pytest.mark.parametrize("clip", ["walk", "soccer", "punch"])
def test_a_folded_capture_points_a_persons_limbs_as_the_unfolded_one_does(sample, clip):
    target = replace(sample("alien"), clips={})
    limbs = np.array([main for kind in ("leg", "arm") for _, main in disguises.parts_of(target, kind)])
    sources = sample(clip), disguises.folded(sample(clip), np.random.default_rng(0))
    spans = [
        disguises.rot.unit(np.diff(characters.transferred(own, target)[:, limbs[:, ::2]], axis=2)) for own in sources
    ]
    assert np.degrees(np.arccos((spans[0] * spans[1]).sum(axis=-1).clip(-1, 1))).mean() < 5
