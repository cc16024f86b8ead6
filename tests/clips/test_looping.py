"""Which clips of real libraries are proposed as loops."""

import bpy
import pytest
from samples import imported

from motion2motion.core.motion.looping import repeats
from motion2motion.core.steps import finish
from motion2motion.scene.animation.actions import scene_fps
from motion2motion.scene.animation.armatures import read_rig
from motion2motion.scene.animation.sampling import take_steps
from motion2motion.scene.review.review import frames_of


def proposals(path, named):
    scene = bpy.context.scene
    file = imported(path, scene)
    rig = read_rig(file.rig)
    for name, action in file.actions.items():
        take = finish(take_steps(file.rig, rig, action, scene, frames_of(file.rig, action, scene), scene_fps(scene)))
        yield name, repeats(name if named else "Take", rig.skeleton, take.joints(rig))


@pytest.mark.slow
def test_a_librarys_cycles_loop_and_its_blows_do_not(shared):
    found = dict(proposals(shared / "data/mesh2motion/human-base-animations.glb", named=True))
    assert all(loops for name, loops in found.items() if name.endswith("_Loop"))
    assert not any(found[name] for name in ("Punch_Jab", "Sword_Attack", "Hit_Chest", "Pistol_Shoot", "PickUp_Table"))


@pytest.mark.parametrize("named", [True, False])
def test_a_creatures_walk_loops_and_its_attack_does_not_whatever_they_are_called(shared, named):
    found = dict(proposals(shared / "data/quaternius/Trex.fbx", named))
    assert found["TRex_Walk"] and not any(found[f"TRex_{name}"] for name in ("Attack", "Death", "Jump"))
    assert found["TRex_Run"] or not named
