"""A person's walk onto rigs that are posed through controls, measured on the bones that deform."""

import bpy
import control_rigs
import numpy as np
import pytest
import rigs
from motion_figures import follow, frames_of, heads, sink, skate
from rigify_safely import rigify
from samples import imported

from motion2motion.scene.animation import actions
from motion2motion.scene.animation.armatures import skeleton_of
from motion2motion.scene.animation.mechanism import mechanism_of
from motion2motion.scene.transfer import control_probing as probing

CMU_LEGS = [f"{side}{part}" for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")]
CMU_ENDS = ["LeftUpLeg", "LeftToeBase", "RightUpLeg", "RightToeBase"]
RIGIFY_LEGS = [f"DEF-{part}.{side}" for side in "LR" for part in ("thigh", "shin", "foot")]
RIGIFY_ENDS = ["DEF-thigh.L", "DEF-toe.L", "DEF-thigh.R", "DEF-toe.R"]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Opens a file with a Rigify rig, which is generated once."""
    folder = tmp_path_factory.mktemp("rigify")

    def open_rig(kind):
        path = folder / f"{kind}.blend"
        if not path.exists():
            rigify(kind)
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
        bpy.ops.wm.open_mainfile(filepath=str(path))
        return bpy.data.objects[kind]

    return open_rig


def check_walk(shared, target, example, paired, ends, feet, ankles):
    """`ankles` are (the bone above, the foot), which must stay as far apart as the example has them."""
    actions.assign(target, example)
    joins = [name for above, foot in ankles for name in (f"{above}:tail", foot)]
    before = heads(target, [*feet, *joins], frames_of(example))
    source = imported(shared / "data" / "cmu" / "02_01.bvh", bpy.context.scene).rig
    rigs.set_up(target, source, [example], list(zip(CMU_LEGS, paired, strict=True)))
    action = rigs.bake(target)
    frames, size = frames_of(action)[1:], skeleton_of(target).size
    points = heads(target, [*ends, *feet, *joins], frames)
    assert follow(heads(source, CMU_ENDS, frames), points[:, :4]) >= 0.9
    assert skate(points[:, 4 : 4 + len(feet)], points[:, 0]) <= 0.05
    assert sink(points[:, 4 : 4 + len(feet)], before[:, : len(feet)], size) <= 0.01
    gaps = [
        np.linalg.norm(clip[:, -len(joins) :: 2] - clip[:, 1 - len(joins) :: 2], axis=-1) for clip in (points, before)
    ]
    assert gaps[0].max() <= gaps[1].max() + 0.005 * size
    return actions.bones_keyed(action)


@pytest.mark.slow
@pytest.mark.parametrize("fk", [False, True])
def test_the_rigify_wolf(shared, generated, fk):
    wolf = generated("wolf")
    example = control_rigs.wolf_walk(wolf, fk)
    limbs = [(end, side) for end in ("", "front_") for side in "LR"]
    feet = [f"DEF-{end}toe.{side}" for end, side in limbs]
    ankles = [(f"DEF-{end}foot.{side}.001", f"DEF-{end}toe.{side}") for end, side in limbs]
    keyed = check_walk(shared, wolf, example, RIGIFY_LEGS, RIGIFY_ENDS, feet, ankles)
    assert {"root", "torso", "shin_fk.L" if fk else "foot_ik.L"} <= keyed
    assert not [name for name in keyed if name.startswith(("MCH-", "ORG-", "DEF-", "VIS_"))]


@pytest.mark.slow
@pytest.mark.every_blender
@pytest.mark.parametrize("fk", [False, True])
def test_the_rigify_human_as_target_and_then_as_source(scene, shared, generated, fk):
    human = generated("human")
    control_rigs.set_fk(human, fk)
    source = imported(shared / "data" / "cmu" / "02_01.bvh", bpy.context.scene).rig
    # The animator clicks whatever is under the pointer: here controls on the arms, and deforming bones on the legs.
    arms = [
        (f"{side}{its}", f"{own}_fk.{side[0]}")
        for side in ("Left", "Right")
        for its, own in (("Arm", "upper_arm"), ("ForeArm", "forearm"))
    ]
    rigs.set_up(human, source, pairs=[*zip(CMU_LEGS, RIGIFY_LEGS, strict=True), *arms])
    frames = frames_of(rigs.bake(human))[1::2]
    legs = heads(human, RIGIFY_ENDS, frames)
    assert follow(heads(source, CMU_ENDS, frames), legs) > 0.97
    own = heads(human, [f"DEF-{part}.L" for part in ("upper_arm", "forearm", "hand")], frames)
    its = heads(source, ["LeftArm", "LeftForeArm", "LeftHand"], frames)
    ways = [
        np.diff(points, axis=1) / np.linalg.norm(np.diff(points, axis=1), axis=-1)[..., None] for points in (own, its)
    ]
    assert rigs.degrees_apart(*ways).max() < (0.5 if fk else 10)  # on IK, Blender finds the elbow by itself

    beast = rigs.quadruped()
    clicked = ["thigh_fk.L", "DEF-shin.L", "foot_ik.L", "DEF-thigh.R", "DEF-shin.R", "DEF-foot.R"]
    rigs.set_up(beast, human, [rigs.walk(beast)], list(zip(clicked, rigs.LEGS, strict=True)))
    rigs.bake(beast)
    assert follow(legs, heads(beast, ["thigh.L", "foot.L:tail", "thigh.R", "foot.R:tail"], frames)) > 0.9


def _lock_a_control(wolf):
    wolf.pose.bones["foot_ik.L"].lock_location[0] = True


def _mute_a_constraint(wolf):
    wolf.pose.bones["DEF-thigh.L"].constraints[0].mute = True


def _switch_to_fk(wolf):
    control_rigs.set_fk(wolf, 1)


def _edit_a_driver(wolf):
    next(curve for curve in wolf.animation_data.drivers if curve.modifiers).modifiers[0].coefficients[0] += 0.5


def _stiffen_a_joint(wolf):
    wolf.pose.bones["MCH-shin_ik.L"].ik_stiffness_x = 0.5


@pytest.mark.slow
def test_a_second_bake_probes_again_only_after_the_rig_has_changed(shared, generated, monkeypatch):
    wolf = generated("wolf")
    example = control_rigs.wolf_walk(wolf)
    source = imported(shared / "data" / "cmu" / "02_01.bvh", bpy.context.scene).rig
    rigs.set_up(wolf, source, [example], list(zip(CMU_LEGS, RIGIFY_LEGS, strict=True)))
    probes, probe_steps = [], probing._survey_steps
    monkeypatch.setattr(probing, "_survey_steps", lambda *given: probes.append(1) or probe_steps(*given))
    first = heads(wolf, RIGIFY_ENDS, frames_of(rigs.bake(wolf))[::20])
    bpy.context.scene.frame_set(30)
    assert heads(wolf, RIGIFY_ENDS, frames_of(rigs.bake(wolf))[::20]) == pytest.approx(first, abs=1e-5)
    assert len(probes) == 1
    _lock_a_control(wolf)
    rigs.bake(wolf)
    assert len(probes) == 2

    for edit in (_mute_a_constraint, _switch_to_fk, _edit_a_driver, _stiffen_a_joint):
        before = mechanism_of(wolf, ())
        edit(wolf)
        assert mechanism_of(wolf, ()) not in (before, None), edit.__name__
    wolf.pose.bones["DEF-thigh.L"].constraints[0].target = source
    assert mechanism_of(wolf, ()) is None


@pytest.mark.every_blender
@pytest.mark.skipif(bpy.app.version < (4, 5), reason="The file was saved by Blender 5.0.")
def test_the_linked_control_rig_fox(shared):
    fox = control_rigs.linked_fox(shared)
    paired = [f"Back_Leg_{part}_{side}" for side in "LR" for part in ("Upper", "Lower", "Ankle")]
    ends = [f"Back_Leg_{part}_{side}" for side in "LR" for part in ("Upper", "Foot")]
    feet = [f"{end}_Leg_Tip_{side}" for end in ("Back", "Front") for side in "LR"]
    ankles = [(f"Back_Leg_Ankle_{side}", f"Back_Leg_Foot_{side}") for side in "LR"]
    keyed = check_walk(shared, fox, fox.animation_data.action, paired, ends, feet, ankles)
    assert not [name for name in keyed if fox.data.bones[name].use_deform and fox.pose.bones[name].constraints]


def test_the_trex_whose_feet_hang_from_its_root(scene, shared):
    trex = imported(shared / "data" / "quaternius" / "Trex.fbx", scene)
    paired = [f"Back{part}.{side}" for side in "LR" for part in ("Leg", "UpLeg", "LowLeg")]
    ends = [f"Back{part}.{side}" for side in "LR" for part in ("Leg", "Foot")]
    ankles = [(f"BackLowLeg.{side}", f"BackFoot.{side}") for side in "LR"]
    check_walk(shared, trex.rig, trex.action("TRex_Walk"), paired, ends, ends[1::2], ankles)


@pytest.mark.every_blender
def test_the_spider_on_ik_constraints(shared):
    bpy.ops.wm.open_mainfile(filepath=str(shared / "data" / "quaternius" / "Spider.blend"))
    spider = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    paired = [f"MidBackLeg{part}.{side}" for side in "LR" for part in ("", "2", "3")]
    ends = [f"MidBack{part}.{side}" for side in "LR" for part in ("Leg", "Foot")]
    feet = [bone.name for bone in spider.data.bones if "Foot" in bone.name]
    ankles = [(f"{leg}Leg3.{side}", f"{leg}Foot.{side}") for leg in ("MidBack", "MidFront", "Back") for side in "LR"]
    keyed = check_walk(shared, spider, bpy.data.actions["Spider_Walk"], paired, ends, feet, ankles)
    assert not [name for name in keyed if "Leg" in name]
