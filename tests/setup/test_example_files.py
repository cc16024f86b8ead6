"""Taking examples from another file, as the Examples panel does."""

import bpy
import pytest
import rigs

pytestmark = pytest.mark.every_blender


@pytest.fixture
def trot_file(tmp_path):
    _, target = rigs.person_and_beast()
    bpy.data.libraries.write(str(tmp_path / "trot.blend"), {bpy.context.scene, target.m2m.examples[0].action})
    return tmp_path / "trot.blend"


def test_an_example_from_a_file_gives_the_same_bake_and_leaves_nothing_else(trot_file, scene):
    target = scene.m2m.target
    rigs.bake()
    expected = rigs.play(target, range(1, 20))
    bpy.data.actions.remove(target.m2m.examples[0].action)
    target.m2m.examples.clear()
    before = set(bpy.data.objects), set(bpy.data.collections), len(bpy.data.actions) + 1
    assert bpy.ops.m2m.import_examples(filepath=str(trot_file)) == {"FINISHED"}
    assert (set(bpy.data.objects), set(bpy.data.collections), len(bpy.data.actions)) == before
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, range(1, 20)), expected)


def test_a_file_that_cannot_be_read_changes_nothing(tmp_path):
    _, target = rigs.person_and_beast()
    with pytest.raises(RuntimeError, match="missing.glb"):
        bpy.ops.m2m.import_examples(filepath=str(tmp_path / "missing.glb"))
    assert len(target.m2m.examples) == 1
