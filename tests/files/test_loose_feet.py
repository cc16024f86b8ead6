"""A foot that hangs from the root, played between frames as an engine plays it."""

import bpy
import numpy as np
import pytest
from sample_files import new_file
from samples import imported

from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.scratch import set_scene_fps
from motion2motion.scene.setup.examples import propose_examples
from motion2motion.scene.setup.pairs import auto_pair
from motion2motion.scene.transfer.bake import bake


def shin_lengths(rig, frames):
    lengths = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        lengths.append((rig.pose.bones["BackFoot.L"].head - rig.pose.bones["BackLowLeg.L"].head).length)
    return np.array(lengths)


@pytest.mark.slow
def test_it_stays_on_its_leg_through_a_flip_and_the_file_keeps_its_rate(shared, tmp_path, scene):
    set_scene_fps(scene, 24)
    acrobat = imported(shared / "data" / "mesh2motion" / "human-addon-animations.glb", scene)
    pony = imported(shared / "data" / "quaternius" / "Horse.fbx", scene).rig
    pony.m2m.source, pony.m2m.source_action = acrobat.rig, acrobat.action("Backflip")
    pony.m2m.source_fps = 30  # a quick flip
    propose_examples(pony)
    auto_pair(pony, scene)
    flip = bake(pony, scene)
    frames = np.arange(*flip.frame_range, 0.3)
    baked = shin_lengths(pony, frames)
    assert np.ptp(baked) > 0.03 * baked.mean()  # keys on whole frames cut the corner

    assert export(pony, [flip], tmp_path / "flip.glb", scene).matches
    file = import_file(tmp_path / "flip.glb", new_file(), retime=False)
    played = shin_lengths(file.rig, frames)
    assert np.ptp(played) < np.ptp(baked) / 3
    assert file.fps == 24
