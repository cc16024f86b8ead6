"""Small rigs as people make them by hand."""

import math

import rigs


def ik_person(target_on="root", pole_on="root", deforms=False):
    """Its IK targets only place the feet. `pole_on` may be "target"."""
    rig = rigs.biped("Target", root=True)
    for side, x in (("L", 0.1), ("R", -0.1)):
        target, pole = f"target.{side}", f"pole.{side}"
        holder = target if pole_on == "target" else pole_on
        rows = (target, target_on, (x, 0, 0.08), (x, 0.15, 0.08)), (pole, holder, (x, -0.6, 0.52), (x, -0.7, 0.52))
        rigs.add_bones(rig, rows)
        rig.data.bones[target].use_deform = rig.data.bones[pole].use_deform = deforms
        ik = rig.pose.bones[f"shin.{side}"].constraints.new("IK")
        ik.target, ik.subtarget, ik.chain_count = rig, target, 2
        ik.pole_target, ik.pole_subtarget, ik.pole_angle = rig, pole, -math.pi / 2
    return rig


def faceless():
    """A person whose front only Blender's habit tells: no names, no skin, straight legs and no feet. It faces +X."""
    trunk = rigs.chain(["0", "1", "2", "3"], None, [(0, 0, z) for z in (1.0, 1.15, 1.3, 1.55, 1.8)])
    for y, (leg, arm) in ((1, "ab"), (-1, "cd")):
        trunk += rigs.chain([f"{leg}{n}" for n in (1, 2)], "0", [(0, 0.1 * y, z) for z in (0.95, 0.5, 0)])
        trunk += rigs.chain(
            [f"{arm}{n}" for n in (1, 2, 3)], "2", [(0, y * out, 1.45) for out in (0.18, 0.46, 0.7, 0.8)]
        )
    return rigs.armature("Target", trunk)


def with_walking_source(target, pairs=()):
    """Makes it the scene's target, with a person's travelling walk as its source."""
    source = rigs.biped("Source")
    rigs.walk(source, travel=True)
    rigs.set_up(target, source, pairs=pairs, preview=False)
    return target
