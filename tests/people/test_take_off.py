"""A body that leaves the floor."""

import bpy
import numpy as np
import rigs
from samples import imported


def test_the_pelvis_does_not_dip_as_a_dancer_leaves_the_floor(shared, scene):
    scene.render.fps = 30
    source = imported(shared / "data" / "cmu" / "05_06.bvh", scene).rig
    file = imported(shared / "data" / "gdquest" / "mannequiny.glb", scene)
    target = scene.m2m.target = file.rig
    target.m2m.source, target.m2m.examples.add().action = source, file.action("idle_root.001")
    bpy.ops.m2m.auto_pair()
    rigs.bake()

    ours, theirs = (
        rigs.places(rigs.play(rig, range(60, 68), [hips]))[:, 0, 2]
        for rig, hips in ((target, "pelvis"), (source, "Hips"))
    )
    assert np.ptp(ours) / ours.mean() < 1.2 * np.ptp(theirs) / theirs.mean()
