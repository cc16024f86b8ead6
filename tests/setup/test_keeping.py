"""What a set-up points at is still in the file after the pointer has gone."""

import bpy
import pytest
import rigs

pytestmark = pytest.mark.every_blender


def reopen(tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    return bpy.data.objects["Beast"]


LETTING_GO = {
    "operator": lambda setup: bpy.ops.m2m.remove_example(),
    "field": lambda setup: setattr(setup.examples[0], "action", None),
    "script": lambda setup: setup.examples.clear(),
    "rig deleted": lambda setup: bpy.data.objects.remove(setup.id_data),
}


@pytest.mark.parametrize("how", LETTING_GO)
def test_an_example_outlives_its_row(how, tmp_path):
    _, target = rigs.person_and_beast()
    target.m2m.examples.clear()
    trot = target.animation_data.action
    trot.use_fake_user, keys = False, rigs.keys_of(trot)
    bpy.ops.m2m.propose_examples()
    target.animation_data.action = None
    LETTING_GO[how](target.m2m)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert rigs.keys_of(bpy.data.actions["Trot"]) == keys


def test_the_action_that_a_bake_replaces_stays_though_an_example_counts_as_its_user(tmp_path):
    _, target = rigs.person_and_beast()
    target.animation_data.action.use_fake_user = False
    bpy.ops.m2m.bake()
    target.m2m.examples.clear()
    reopen(tmp_path)
    assert "Trot" in bpy.data.actions


@pytest.mark.parametrize("stored", [False, True], ids=["chosen", "stored without a fake user"])
def test_a_source_action_and_a_result_outlive_their_pointers(stored, tmp_path):
    _, target = rigs.person_and_beast()
    target.m2m.source_action = bpy.data.actions.new("Take")
    target.m2m.delivery.clips.add().action = bpy.data.actions.new("Result")
    if stored:
        bpy.data.actions["Take"].use_fake_user = bpy.data.actions["Result"].use_fake_user = False
        bpy.data.libraries.write(str(tmp_path / "old.blend"), {bpy.context.scene})  # which calls no handler
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
        target = bpy.data.objects["Beast"]
    target.m2m.source_action = None
    target.m2m.delivery.clips.clear()
    reopen(tmp_path)
    assert {"Take", "Result"} <= set(bpy.data.actions.keys())


def test_rigs_that_only_the_set_up_holds_outlive_it(scene, tmp_path):
    source, target = rigs.person_and_beast()
    for rig in (source, target):
        rig.users_collection[0].objects.unlink(rig)
    reopen(tmp_path).m2m.source = bpy.context.scene.m2m.target = None
    reopen(tmp_path)
    assert bpy.data.objects["Person"].animation_data.action.name == "Stroll"


def test_a_rig_that_was_once_the_source_can_be_deleted(tmp_path):
    rigs.person_and_beast()
    reopen(tmp_path).m2m.source = None
    source = bpy.data.objects["Person"]
    source.users_collection[0].objects.unlink(source)
    reopen(tmp_path)
    assert "Person" not in bpy.data.objects
