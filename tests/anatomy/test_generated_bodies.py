"""Random bodies of every kind are read rightly, or else the reading says that it is unsure."""

from collections import Counter

import bpy
import characters
import generated_bodies as bodies
import numpy as np
import pytest
import rigs
from hand_made_rigs import faceless, with_walking_source
from motion_figures import frames_of, heads

from motion2motion.core.steps import finish
from motion2motion.scene.caveats import Caveat
from motion2motion.scene.review.review import review_action
from motion2motion.scene.setup.pairs import target_body
from motion2motion.scene.transfer.bake import bake
from motion2motion.scene.transfer.transfer import Transfer

pytestmark = pytest.mark.slow
SEEDS = range(100, 104)


@pytest.mark.parametrize("kind", bodies.KINDS)
def test_a_body_with_names_is_read_rightly(kind):
    for seed in SEEDS:
        body = bodies.generate(kind, seed)
        assert body.faults(*body.read()) == [], seed


def test_a_disguised_body_is_seldom_read_wrongly_and_called_sure():
    counts = Counter()
    for kind in bodies.KINDS:
        for seed in SEEDS:
            body = bodies.disguised(bodies.generate(kind, seed), np.random.default_rng(seed))
            anatomy, bones = body.read()
            counts["right" if not body.faults(anatomy, bones) else "unsure" if anatomy.doubt else "misled"] += 1
    assert counts["right"] >= 0.8 * counts.total() and counts["misled"] <= 0.06 * counts.total(), counts


@pytest.mark.parametrize("kind", bodies.KINDS)
def test_a_walk_arrives_on_every_kind(scene, kind):
    body = bodies.generate(kind, SEEDS[0])
    character = characters.Character(body.bones, body.skin.points, body.skin.owners, {})
    target = with_walking_source(characters.build(character, "Target")[0])
    bpy.ops.m2m.auto_pair()
    action = bake(target, scene)
    assert review_action(target, action, scene).verdict != "FAIL"
    head = heads(target, [body.bones.names[body.truth.heads[0]]], frames_of(action))[:, 0]
    assert head[0, 1] - head[-1, 1] > 0.1 * body.bones.size
    for bones, _ in body.truth.legs:
        foot = heads(target, [f"{body.bones.names[bones[-1]]}:tail"], frames_of(action))[:, 0]
        assert np.ptp((foot - head)[:, 1]) > 0.02 * body.bones.size


def left_leg(target):
    return next(row.target_bone for row in target.m2m.pairs if row.source_bone == "thigh.L")


def checks(target, scene):
    review = review_action(target, bake(target, scene), scene)
    return {finding.check for finding in review.findings if finding.severity != "NOTE"}


@pytest.mark.every_blender
@pytest.mark.parametrize("choice", ["TAKEN", "OTHER"])
def test_a_doubt_is_told_and_one_click_settles_it(scene, choice):
    target = with_walking_source(faceless())
    bpy.ops.m2m.auto_pair()
    first = left_leg(target)
    with pytest.warns(Caveat, match="The target is read as facing .X, but it may face .X"):
        assert "unsure_reading" in checks(target, scene)
    bpy.ops.m2m.settle_reading(reading=choice)
    assert (left_leg(target) == first) == (choice == "TAKEN")
    assert "unsure_reading" not in checks(target, scene)
    # The correction turns with the rig.
    forward = target_body(target, scene).forward
    target.animation_data.action, target.rotation_euler.z = None, np.pi
    bpy.context.view_layer.update()
    assert target_body(target, scene).forward @ forward == pytest.approx(-1)


@pytest.mark.parametrize(("thigh", "ahead"), [("a1", 1), ("c1", -1)])
def test_a_pair_made_by_hand_is_evidence(scene, thigh, ahead):
    target = with_walking_source(faceless())
    rigs.set_up(target, target.m2m.source, pairs=[("thigh.L", thigh)])
    bpy.ops.m2m.auto_pair()
    assert "unsure_reading" not in checks(target, scene)
    transfer = Transfer()
    finish(transfer.update_steps(target, scene))
    assert target_body(target, scene).forward[0] == pytest.approx(ahead)
    assert transfer.plan.mapping.target.forward[0] == pytest.approx(ahead)


def test_the_command_line_says_when_it_is_unsure(cli, shared, tmp_path):
    bpy.data.objects.remove(with_walking_source(faceless()).m2m.source)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "target.blend"), copy=True)
    files = (
        "--source",
        shared / "data/cmu/02_01.bvh",
        "--target",
        tmp_path / "target.blend",
        "--output",
        tmp_path / "out.bvh",
    )
    _, out, err = cli("transfer", *files)
    assert "but it may face" in err and "REVIEW" in out and "unsure of the body" in out
    _, out, err = cli("transfer", *files, "--set", "target_facing=pos_x")
    assert "but it may face" not in err and "unsure" not in out
