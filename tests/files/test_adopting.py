"""An example that comes in another file than its target, where the same skeleton is seldom stored the same way."""

import pytest
import rigs

from motion2motion.core.errors import UserError
from motion2motion.scene.animation import actions
from motion2motion.scene.files.importers.adopting import adopt

pytestmark = pytest.mark.every_blender


def prefixed(rig):
    for bone in rig.data.bones:
        bone.name = f"mixamorig:{bone.name.upper()}"


def in_centimetres(rig):
    rig.scale = (0.01, 0.01, 0.01)


@pytest.mark.parametrize(
    ("build", "change"),
    [
        ({}, None),
        ({"roll": 0.7}, None),
        ({"size": 100}, None),
        ({"size": 100}, in_centimetres),
        ({"arm_drop": 45}, None),
        ({"root": True}, prefixed),
    ],
    ids=["the same", "other rolls", "other units", "a scaled object", "an A-pose", "other names and a root"],
)
def test_it_moves_the_target_as_the_targets_own_walk_does(build, change, scene):
    target, donor = rigs.biped(), rigs.biped("Donor", **build)
    rigs.walk(target, travel=True)
    wanted = rigs.play(target, range(1, 26))
    walk = rigs.walk(donor, travel=True)
    if change:
        change(donor)

    actions.assign(target, adopt(walk, donor, target, scene, "walk.fbx"))

    got = rigs.play(target, range(1, 26))
    assert abs(rigs.places(got) - rigs.places(wanted)).max() < 1e-3
    assert rigs.degrees_apart(rigs.directions(got), rigs.directions(wanted)).max() < 0.1


def test_another_character_is_refused(scene):
    donor = rigs.armature("Worm", rigs.chain(["hips", "spine"], None, [(0, 0, 0), (0, 1, 0), (0, 2, 0)]))
    wriggle = rigs.clip(donor, "Wriggle", range(1, 9), lambda frame: {"spine": (0, 0, frame / 9)})
    with pytest.raises(UserError, match='"worm.bvh" is not of the target\'s skeleton: it has no bone "chest"'):
        adopt(wriggle, donor, rigs.biped(), scene, "worm.bvh")
