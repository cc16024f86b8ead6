import bpy
import pytest
import rigs


@pytest.fixture
def target():
    """A quadruped with an idle, whose source has a travelling walk, a walk on the spot and a gesture."""
    source, target = rigs.person_and_beast(cycles=1.5)
    for action in (rigs.walk(source, "March", play=False), rigs.attack(source, play=False)):
        action.use_fake_user = True
    target.m2m.delivery.review_after_bake = False
    target.m2m.source_action = bpy.data.actions["Stroll"]
    return target
