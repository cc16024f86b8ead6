"""An ordinary rig's limbs keep out of each other too, as far as its mesh says how thick they are."""

import bpy
import numpy as np
import rigs
from mathutils import Euler, Matrix

RADIUS = 0.07


def with_flesh(rig):
    for bone in rig.data.bones:
        bpy.ops.mesh.primitive_cylinder_add(vertices=12, radius=RADIUS, depth=bone.length)
        item = bpy.context.object
        item.parent, item.parent_type, item.parent_bone = rig, "BONE", bone.name
        item.matrix_basis = Matrix.Translation((0, -bone.length / 2, 0)) @ Matrix.Rotation(np.pi / 2, 4, "X")
    return rig


def shins(rig):
    """(frames, 2, points, 3), along both."""
    ends = rigs.places(rigs.play(rig, range(1, 42), ["shin.L", "foot.L", "shin.R", "foot.R"])).reshape(-1, 2, 2, 3)
    return ends[:, :, :1] + np.linspace(0, 1, 20)[:, None] * (ends[:, :, 1:] - ends[:, :, :1])


def gap(points):
    return np.linalg.norm(points[:, 0, :, None] - points[:, 1, None], axis=-1).min()


def test_a_leg_that_swings_through_the_other_goes_round_it():
    def pose_at(frame):
        swing = Euler((0.9 * (21 - frame) / 20, 0.18, 0)).to_matrix()
        return {"thigh.L": swing, "shin.L": swing @ Euler((0.9, 0, 0)).to_matrix()}

    source, target = rigs.biped("Source"), with_flesh(rigs.biped("Target"))
    rigs.clip(source, "Swing", range(1, 42), pose_at)
    rigs.set_up(target, source, pairs=source.data.bones.keys())
    rigs.bake()
    theirs, ours = shins(source), shins(target)
    assert gap(theirs) < 0.7 * RADIUS and gap(ours) > 1.2 * RADIUS
    assert np.ptp(ours[:, 0, -1, 1]) > 0.9 * np.ptp(theirs[:, 0, -1, 1])
    assert np.linalg.norm(np.diff(ours, 2, axis=0), axis=-1).max() < 0.04
