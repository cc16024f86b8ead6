"""A set-up outlives the session: in files from earlier versions, and on library overrides."""

from pathlib import Path

import bpy
import pytest
import rigs

from motion2motion.scene.files import export
from motion2motion.scene.setup import directing
from motion2motion.scene.transfer import corrections

pytestmark = pytest.mark.every_blender
# fixtures/setup-1.0.blend is `person_and_beast(cycles=1)` with these values, saved by version 1.0 in Blender 4.2.
# Neither may ever change: a later version adds a file of its own.
SETUP_1_0 = {
    "format_version": 1,
    "source_action": "Stroll",
    "source_fps": 20.0,
    "examples": [
        {"action": "Trot", "fps": 30.0, "use_range": True, "frame_start": 2, "frame_end": 24, "loop": "OFF"},
        {"action": "Trot", "loop": "ON"},
    ],
    "active_example": 1,
    "pairs": [
        {"source_bone": "thigh.L", "target_bone": "thigh.L", "weight": 0.5, "rotation_offset": (0.125, 0.0, 0.25)},
        {"source_bone": "shin.L", "target_bone": "shin.L", "confidence": 0.75, "reason": "Same name"},
        {"source_bone": "foot.L", "target_bone": "foot.L", "proposed_as": "foot.L\nfoot.L"},
        *({"source_bone": name, "target_bone": name} for name in ("thigh.R", "shin.R", "foot.R")),
    ],
    "active_pair": 2,
    "live": True,
    "follow": 0.75,
    "variation": 0.25,
    "seed": 7,
    "loop": "OFF",
    "keys_only": True,
    "root_motion": "EXAMPLES",
    "root_carrier": "OBJECT",
    "keep_facing": True,
    "plant_feet": False,
    "feet": [{"bone": "foot.L"}, {"bone": "foot.R"}],
    "excluded": [{"bone": "tail.3"}, {"bone": "head"}],
    "source_facing": "NEG_Y",
    "target_facing": "POS_X",
    "floor_offset": 0.125,
    "stride_scale": 1.25,
    "neutral": "FRAME",
    "neutral_frame": 4,
    "method": "PAPER",
    "copy_back": True,
    "patch_size": 9,
    "alpha": 0.5,
    "rounds": 2,
    "delivery": {
        "use_range": True,
        "frame_start": 3,
        "frame_end": 20,
        "step": 2,
        "reduce_keys": True,
        "tolerance": 0.0078125,
        "review_after_bake": False,
        "batch_input": "FOLDER",
        "batch_folder": "//clips",
        "batch_filter": "Walk*",
        "name_pattern": "{clip} on {target}",
        "keep": "NLA",
        "clips": [{"name": "Stroll", "label": "Stroll", "action": "Trot", "error": "None", "mapping": "Legs"}],
    },
}


def fill(group, values):
    for name, value in values.items():
        if isinstance(value, list):
            for row in value:
                fill(getattr(group, name).add(), row)
        elif isinstance(value, dict):
            fill(getattr(group, name), value)
        else:
            setattr(group, name, bpy.data.actions[value] if name.endswith("action") else value)


def read(held, like):
    """What `held` has under the names in `like`."""
    if isinstance(like, dict):
        return {name: read(getattr(held, name), value) for name, value in like.items()}
    if isinstance(like, list):
        return [read(row, value) for row, value in zip(held, like, strict=True)]
    return held.name if isinstance(held, bpy.types.ID) else type(like)(held)


def assert_whole(target):
    assert read(target.m2m, SETUP_1_0) == SETUP_1_0
    assert target.m2m.source.name == "Person"
    assert tuple(rigs.bake(target).frame_range) == (3, 20)
    poses = rigs.play(target, range(3, 21))
    assert rigs.degrees_apart(poses, poses[0]).max() > 10


def test_a_set_up_saved_by_version_1_0_opens_whole():
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parents[1] / "fixtures" / "setup-1.0.blend"))
    review = bpy.data.actions["Trot"].m2m_review
    assert (review.verdict, review.confirmed) == ("REVIEW", True)
    assert_whole(bpy.context.scene.m2m.target)


def test_a_batch_saved_by_version_1_0_keeps_its_findings_and_is_run_again(tmp_path):
    """The fixture is `person_and_beast(cycles=1)` after a batch of the source's `attack`, as a/take.bvh."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parents[1] / "fixtures" / "batch-1.0.blend"))
    setup = bpy.context.scene.m2m.target.m2m
    findings = setup.delivery.clips[0].action.m2m_review.findings
    assert [(row.check, row.bones.keys()) for row in findings] == [("unpaired_limb", ["hand.R"]), ("no_mesh", [])]

    export(setup.source, [rigs.attack(setup.source, play=False)], tmp_path / "take.bvh", bpy.context.scene)
    setup.delivery.batch_folder, setup.delivery.step = str(tmp_path), 1
    bpy.ops.m2m.batch()
    assert [row.action.name for row in setup.delivery.clips] == ["Beast_take"]


@pytest.fixture(params=["made without the add-on", "with an excluded bone"])
def linked(tmp_path, request):
    """A quadruped linked from a character file."""
    rig = rigs.quadruped(root=True)
    if request.param == "with an excluded bone":
        rig.m2m.excluded.add().bone = "tail.3"
    else:
        rig.property_unset("m2m")
    bpy.data.libraries.write(str(tmp_path / "character.blend"), {rig})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "character.blend"), link=True) as (_, wanted):
        wanted.objects = ["Beast"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    rigs.walk(rigs.biped(), "Stroll", travel=True)
    return wanted.objects[0]


def override(rig):
    own = rig.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bpy.context.scene.m2m.target = own
    rigs.walk(own, "Trot")
    return own


def reopened(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert bpy.context.scene.m2m.target.override_library is not None
    return bpy.context.scene.m2m.target


def test_a_library_override_keeps_its_set_up(linked, tmp_path):
    target = override(linked)
    fill(target.m2m, SETUP_1_0 | {"excluded": SETUP_1_0["excluded"][len(target.m2m.excluded) :]})
    target.m2m.source = bpy.data.objects["Person"]
    for reopen in (False, True, False):
        bpy.ops.ed.undo_push(message="Edit")
        bpy.context.view_layer.update()
        bpy.data.libraries[0].reload()
        assert read(bpy.context.scene.m2m.target.m2m, SETUP_1_0) == SETUP_1_0
        if reopen:
            reopened(tmp_path / "shot.blend")
    assert_whole(reopened(tmp_path / "shot.blend"))


def test_a_library_override_saved_during_a_preview_keeps_its_action_and_then_its_bake(linked, tmp_path):
    target = override(linked)
    own = rigs.play(target, [3, 12])
    rigs.set_up(target, bpy.data.objects["Person"], [target.animation_data.action], preview=True)
    keyed = [name for name in target.data.bones.keys() if name != "tail.3"]  # noqa: SIM118 (not a dict)
    shown = rigs.play(target, [3, 12], keyed)
    bpy.data.libraries[0].reload()
    rigs.assert_same_poses(rigs.play(bpy.context.scene.m2m.target, [3, 12], keyed), shown)
    target = reopened(tmp_path / "shot.blend")
    rigs.assert_same_poses(rigs.play(target, [3, 12]), own)
    rigs.bake(target)
    rigs.assert_same_poses(rigs.play(reopened(tmp_path / "shot.blend"), [3, 12], keyed), shown)


def test_a_library_override_keeps_its_direction(linked, tmp_path):
    target = override(linked)
    rigs.set_up(target, bpy.data.objects["Person"], [target.animation_data.action], preview=True)
    for first, bone in ((3, "head"), (15, "foot.L")):
        directing.add_pin(target, bone, (first, first + 2), False, bpy.context.evaluated_depsgraph_get())
        directing.add_row(target, "range", (first, first + 8), follow=0.1)
    directing.move_contact(target, "foot.R", (2, 8), (5, 11))
    corrections.set_key(target, 'pose.bones["chest"].scale', 0, 1, 1.5)
    shown = rigs.play(target, range(1, 25, 3), ["head", "foot.L", "foot.R"])
    target = reopened(tmp_path / "shot.blend")
    setup = target.m2m
    assert (len(setup.pins), len(setup.ranges), len(setup.contacts)) == (2, 2, 2)
    rigs.bake(target)
    assert rigs.play(target, range(1, 25, 3), ["head", "foot.L", "foot.R"]) == pytest.approx(shown, abs=1e-3)


def test_a_library_override_keeps_its_clips(linked, tmp_path):
    target, person = override(linked), bpy.data.objects["Person"]
    rigs.set_up(target, person, [target.animation_data.action])
    for name, follow in (("One", 0.25), ("Two", 0.5), ("Three", 0.75)):
        target.m2m.source_action = rigs.walk(person, name, play=False)
        target.m2m.follow = follow
        directing.add_row(target, "range", (2, round(20 * follow)), follow=0.1)
    target.m2m.clips["One"].name = "First"
    bpy.ops.m2m.move_clip(step=-1)
    bpy.ops.m2m.bake_all()
    for _ in range(2):
        setup, opened = reopened(tmp_path / "shot.blend").m2m, []
        for setup.active_clip in (2, 1, 0):
            row = setup.clips[setup.active_clip]
            opened.append((row.name, bool(row.action), setup.follow, [item.frame_end for item in setup.ranges]))
        assert opened == [("Two", True, 0.5, [10]), ("Three", True, 0.75, [15]), ("First", True, 0.25, [5])]


def test_a_rig_that_is_only_linked_is_refused(linked):
    rigs.set_up(linked, bpy.data.objects["Person"])
    with pytest.raises(RuntimeError, match="library override"):
        rigs.bake(linked)
