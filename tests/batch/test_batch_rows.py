"""A batch deletes only a result of the same clip that nobody has touched."""

import bpy
import pytest
import rigs

from motion2motion.scene.animation.actions import curves_of
from motion2motion.scene.clips import migration
from motion2motion.scene.files import export
from motion2motion.scene.review import verdicts


@pytest.fixture
def target():
    return rigs.person_and_beast()[1]


@pytest.fixture
def takes(target, scene, tmp_path):
    """a/take.bvh is a walk, and b/take.bvh a gesture."""
    source = target.m2m.source
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "a/take.bvh", scene)
    export(source, [rigs.attack(source, play=False)], tmp_path / "b/take.bvh", scene)
    return tmp_path


def run(target, folder=None):
    delivery = target.m2m.delivery
    if folder:
        delivery.batch_input, delivery.batch_folder = "FOLDER", str(folder)
    assert bpy.ops.m2m.batch() == {"FINISHED"}
    return [row.action.name for row in delivery.clips]


def as_release_1(target):
    """Its rows knew no origin and no names, and its bakes had no markers, bands or digest."""
    for row in target.m2m.delivery.clips:
        row.digest = verdicts.digest(row.action)
        while markers := row.action.pose_markers:
            markers.remove(markers[0])
        for key in ("bands", "digest"):
            del row.action["m2m_bake"][key]
    setup = target.m2m
    setup.clips.clear()
    setup.has_clip_list, setup.defaults.stored = False, ""
    migration.migrate(target)


@pytest.mark.parametrize("old", [False, True])
def test_files_of_one_name_in_two_folders_are_two_clips(target, takes, old):
    run(target, takes / "a")
    keys = rigs.keys_of(bpy.data.actions["Beast_take"])
    if old:
        as_release_1(target)
    assert run(target, takes / "b") == ["Beast_take", "Beast_take.001"]
    assert rigs.keys_of(bpy.data.actions["Beast_take"]) == keys
    target.m2m.stride_scale = 1.3
    assert run(target, takes / "a") == ["Beast_take", "Beast_take.001"]
    assert rigs.keys_of(bpy.data.actions["Beast_take"]) != keys


def test_a_file_is_known_after_it_was_moved_or_saved_again(target, takes):
    run(target, takes / "a")
    assert run(target, (takes / "a").rename(takes / "moved")) == ["Beast_take"]
    (takes / "b/take.bvh").replace(takes / "moved/take.bvh")
    assert run(target, takes / "moved") == ["Beast_take"]


def test_actions_of_one_clip_name_are_two_clips(target):
    bpy.data.actions["Stroll"].name = "Monday|Take"
    run(target)
    keys = rigs.keys_of(bpy.data.actions["Beast_Take"])
    rigs.attack(target.m2m.source, play=False).name = "Friday|Take"
    assert run(target) == ["Beast_Take", "Beast_Take.001"]
    assert rigs.keys_of(bpy.data.actions["Beast_Take"]) == keys


TOUCHES = {
    "renamed": lambda action: setattr(action, "name", "Hero Walk"),
    "marker": lambda action: action.pose_markers.new("Footstep"),
    "asset": lambda action: action.asset_mark(),
    "range": lambda action: setattr(action, "use_frame_range", True),
    "property": lambda action: action.__setitem__("take", 0),
    "extrapolation": lambda action: setattr(curves_of(action)[0], "extrapolation", "LINEAR"),
    "muted group": lambda action: setattr(curves_of(action)[0].group, "mute", True),
    "key type": lambda action: setattr(curves_of(action)[0].keyframe_points[0], "type", "EXTREME"),
}


@pytest.mark.parametrize("old", [False, True])
def test_a_result_that_was_touched_outlives_a_second_run_and_its_row(target, old):
    rows = target.m2m.delivery.clips
    for number, (name, touch) in enumerate(TOUCHES.items()):
        run(target)
        if old:
            as_release_1(target)
        touch(rows[0].action)
        touched = rows[0].action.session_uid
        run(target) if number % 2 == old else bpy.ops.m2m.remove_clips(every=True)
        assert touched in [action.session_uid for action in bpy.data.actions if action.use_fake_user], name


@pytest.mark.parametrize("old", [False, True])
def test_a_result_that_was_only_looked_at_is_replaced(target, old, tmp_path):
    run(target)
    if old:
        as_release_1(target)
    target.m2m.delivery.active_clip = 0
    curve = curves_of(target.animation_data.action)[0]
    curve.hide, curve.keyframe_points[0].select_control_point = True, False
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert run(bpy.data.objects["Beast"]) == ["Beast_Stroll"]


def test_a_result_whose_footfall_was_moved_is_the_animators(target):
    run(target)
    bpy.data.actions["Beast_Stroll"].pose_markers[0].frame += 1
    assert run(target) == ["Beast_Stroll.001"]
