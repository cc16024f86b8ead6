"""An edit made during a preview leaves the file as the same edit does without one."""

import bpy
import numpy as np
import pytest
import rigs

from motion2motion.scene.animation import actions
from motion2motion.scene.preview import session as preview_session
from motion2motion.scene.preview.manager import previews

pytestmark = pytest.mark.every_blender


def set_up(carrier):
    """A target with an action, a strip, a constraint, a driver, and bones that are posed by hand."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    _, target = rigs.person_and_beast(cycles=1, root_carrier=carrier)
    bones = target.pose.bones
    bones["head"].constraints.new("LIMIT_ROTATION").name = "Limit"
    bones["head"].constraints["Limit"].keyframe_insert("influence", frame=1)
    bones["tail.3"].driver_add("scale", 0).driver.expression = "1 + frame / 100"
    target["mood"] = 0.25
    moody = rigs.walk(target, "Moody", extra=lambda frame: {('["mood"]', 0): frame / 30}, play=False)
    target.m2m.examples.add().action = moody
    target.animation_data.nla_tracks.new().strips.new("Old", 1, rigs.walk(target, "Old", play=False))
    bones["chest"].rotation_quaternion = (0.9, 0.3, 0.1, 0.3)
    bones["foot.L"].scale = (1.1, 1.1, 1.1)
    target.rotation_euler.z = 0.3
    bpy.context.view_layer.objects.active = target
    target.select_set(True)
    return target


def on_every_bone(operator, mode="POSE", **options):
    def edit(target):
        bpy.ops.object.mode_set(mode=mode)
        (bpy.ops.pose if mode == "POSE" else bpy.ops.armature).select_all(action="SELECT")
        operator(**options)
        bpy.ops.object.mode_set(mode="OBJECT")

    return edit


def renaming(*changes):
    def edit(target):
        for before, after in changes:
            target.data.bones[before].name = after

    return edit


def setting(path, value):
    owner, _, name = path.rpartition(".")
    return lambda target: setattr(target.path_resolve(owner) if owner else target, name, value)


def in_turn(*edits):
    return lambda target: [edit(target) for edit in edits]


def delete_a_bone(target):
    bpy.ops.object.mode_set(mode="EDIT")
    target.data.edit_bones.remove(target.data.edit_bones["tail.2"])
    bpy.ops.object.mode_set(mode="OBJECT")


def move_a_key(target):
    actions.curves_of(bpy.data.actions["Trot"])[0].keyframe_points[3].co.y += 0.5


def copy_into_another_scene(target):
    bpy.data.scenes.new("Other").collection.objects.link(target.copy())


CHEST = 'pose.bones["chest"]'
BONE_EDITS = {
    "flip names": on_every_bone(bpy.ops.pose.flip_names),
    "flip names in edit mode": on_every_bone(bpy.ops.armature.flip_names, "EDIT"),
    "renumber a chain": renaming(("tail.3", "tail.4"), ("tail.2", "tail.3"), ("tail.1", "tail.2")),
    "swap two names": renaming(("chest", "spare"), ("head", "chest"), ("spare", "head")),
    "rename a constraint": setting('pose.bones["head"].constraints["Limit"].name', "Neck"),
    "delete a bone": delete_a_bone,
    "euler": setting(f"{CHEST}.rotation_mode", "ZXY"),
    "axis angle": setting(f"{CHEST}.rotation_mode", "AXIS_ANGLE"),
    "every rotation mode": on_every_bone(bpy.ops.pose.rotation_mode_set, type="XYZ"),
    "euler, then a rotation": in_turn(
        setting(f"{CHEST}.rotation_mode", "XYZ"), setting(f"{CHEST}.rotation_euler", (0.1, 0.2, 0.3))
    ),
    "rename, then euler": in_turn(setting(f"{CHEST}.rotation_mode", "XYZ"), renaming(("chest", "ribs"))),
    "pose a bone": setting(f"{CHEST}.location", (0.1, 0.2, 0.3)),
    "set a property": lambda target: target.__setitem__("mood", 0.75) or target.update_tag(),
    "move a key": move_a_key,
    "rename the action": lambda target: setattr(bpy.data.actions["Trot"], "name", "Lope"),
    "mute a track": setting("animation_data.nla_tracks[0].mute", True),
    "action influence": setting("animation_data.action_influence", 0.5),
}
OBJECT_EDITS = {
    "type a location": setting("location", (5, 5, 0)),
    "type a rotation": setting("rotation_euler", (0, 0, 1)),
    "type a scale": setting("scale", (2, 2, 2)),
    "type a delta": setting("delta_location", (1, 2, 3)),
    "object rotation mode": setting("rotation_mode", "QUATERNION"),
    "move": lambda target: bpy.ops.transform.translate(value=(1, 2, 0)),
    "clear the location": lambda target: bpy.ops.object.location_clear(),
    "duplicate": lambda target: bpy.ops.object.duplicate(),
    "duplicate linked": lambda target: bpy.ops.object.duplicate(linked=True),
    "duplicate and move": lambda target: bpy.ops.object.duplicate_move(TRANSFORM_OT_translate={"value": (1, 2, 0)}),
    "full copy of the scene": lambda target: bpy.ops.scene.new(type="FULL_COPY"),
    "linked copy of the scene": lambda target: bpy.ops.scene.new(type="LINK_COPY"),
    "copy of the scene's settings": lambda target: bpy.ops.scene.new(type="EMPTY"),
    "copy into another scene": copy_into_another_scene,
    "purge": lambda target: bpy.data.orphans_purge(do_recursive=True),
}
EDITS = BONE_EDITS | OBJECT_EDITS


def outcome(edit, carrier, file, previewing):
    """The saved file's data, and each rig's evaluated poses."""
    target = set_up(carrier)
    bpy.context.scene.frame_set(15)
    target.m2m.preview = previewing
    rigs.play(target, [9, 15])
    assert target.m2m.preview == previewing
    EDITS[edit](target)
    bpy.context.view_layer.update()
    bpy.context.scene.frame_set(16)
    assert not previews.alerts
    target.m2m.preview = False
    bpy.ops.wm.save_as_mainfile(filepath=str(file))
    poses = {}
    for scene in bpy.data.scenes:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            poses |= {(scene.name, rig.name): rigs.play(rig, [5, 18]) for rig in scene.objects}
    data = rigs.user_data()
    data["groups"] = {
        action.name: [curve.group and curve.group.name for curve in actions.curves_of(action)]
        for action in bpy.data.actions
    }
    data["users"] = {action.name: action.users for action in bpy.data.actions}
    data["locks"] = [(scene.render.use_lock_interface, sorted(scene.keys())) for scene in bpy.data.scenes]
    data["objects"] = [
        (rig.m2m.preview, rig.get("mood"), rig.delta_location[:], rig.delta_rotation_euler[:])
        for rig in bpy.data.objects
    ]
    return data, poses


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "carrier"), [*((edit, "ROOT") for edit in EDITS), *((edit, "OBJECT") for edit in OBJECT_EDITS)]
)
def test_an_edit_does_the_same_with_and_without_a_preview(edit, carrier, tmp_path):
    expected, expected_poses = outcome(edit, carrier, tmp_path / "shot.blend", previewing=False)
    # Blender 4.3 gives a copied action one user too many, until it counts them again on opening.
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    counted, recounted = expected.pop("users"), {action.name: action.users for action in bpy.data.actions}
    data, poses = outcome(edit, carrier, tmp_path / "shot.blend", previewing=True)
    for name in counted | data["users"]:
        assert data["users"][name] in (counted[name], recounted.get(name)), name
    for part in expected:
        assert data[part] == expected[part], part
    for rig in expected_poses:
        rigs.assert_same_poses(poses[rig], expected_poses[rig])


def test_clearing_the_animation_does_not_bring_the_action_back_or_lose_it():
    target = set_up("ROOT")
    target.m2m.examples.remove(0)
    bpy.data.actions["Trot"].use_fake_user = False
    target.m2m.preview = True
    target.animation_data_clear()
    rigs.play(target, [9])
    target.m2m.preview = False
    assert target.animation_data is None and bpy.data.actions["Trot"].use_fake_user


def test_an_action_that_is_replaced_does_not_depend_on_being_an_example(tmp_path):
    _, target = rigs.person_and_beast(preview=True)
    bpy.data.actions["Trot"].use_fake_user = False
    target.pose.bones["head"].keyframe_insert("location")
    target.m2m.preview = False
    target.m2m.examples.clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert "Trot" in bpy.data.actions


@pytest.mark.parametrize("sharer", ["strip", "twin", "previewed twin"])
def test_names_are_swapped_once_in_an_action_that_is_shared(sharer):
    _, target = rigs.person_and_beast(cycles=1)
    action, before = target.animation_data.action, rigs.play(target, [5])
    if sharer == "strip":
        target.animation_data.nla_tracks.new().strips.new("Trot", 1, action)
    else:
        bpy.context.scene.collection.objects.link(twin := target.copy())
        twin.m2m.preview = sharer == "previewed twin"
    target.m2m.preview = True
    renaming(("tail.1", "spare"), ("head", "tail.1"), ("spare", "head"))(target)
    target.m2m.preview = False
    rigs.assert_same_poses(rigs.play(target, [5]), before)


def test_a_drag_that_is_cancelled_leaves_the_targets_own_pose(monkeypatch):
    target = set_up("ROOT")
    before, bone = rigs.user_data(), target.pose.bones["chest"]
    target.m2m.preview = True
    shown = bone.rotation_quaternion.copy()
    for is_dragging, rotation in ((True, (0, 1, 0, 0)), (False, shown)):
        monkeypatch.setattr(preview_session, "is_dragging", lambda answer=is_dragging: answer)
        bone.rotation_quaternion = rotation
        bpy.context.view_layer.update()
    target.m2m.preview = False
    assert rigs.user_data() == before


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_an_object_with_deltas_is_previewed_as_it_is_baked(mode):
    target = set_up("OBJECT")
    target.m2m.source.rotation_euler.z = 1
    target.rotation_euler.x, target.rotation_mode = 0.1, mode
    target.delta_location, target.delta_rotation_euler = (1, 2, 0), (0.1, 0.2, 0.3)
    target.delta_rotation_quaternion = (0.8, 0, 0, 0.6)
    target.m2m.preview = True
    shown = rigs.play(target, [5, 18], ["hips"])
    assert np.abs(shown[0] - shown[1]).max() > 0.1
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, [5, 18], ["hips"]), shown)
