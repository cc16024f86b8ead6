"""A gait that the target would not use, a main action that is lost, and a body that should lie slack."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from acting_scenes import creature, fall
from motion_scenes import idle
from review_clips import clips_of, cut, during, shifted, the, turned

from motion2motion.core.review import review
from motion2motion.core.review.performance import Origin
from motion2motion.core.settings import Pair, Settings
from motion2motion.scene.review.review import review_action

FOX = ["fox/idle", "fox/walk"]


def reviewed(target):
    return review_action(target, rigs.bake(target), bpy.context.scene)


def judged(outcome, result=None):
    """The faults of a result that nothing but the defaults were asked of."""
    findings = review(result or outcome.result, Origin(outcome.source, (Pair(0, 0),), Settings()))
    return [finding for finding in findings if finding.severity != "NOTE"]


@pytest.mark.parametrize(
    ("source", "examples", "word"), [("mannequin/sprint", FOX, "trots"), ("fox/run", ["knight/walk"], "hops")]
)
def test_the_sources_gait_where_the_target_has_another(shared, source, examples, word):
    target = creature(shared, source, examples)
    checks = {finding.check for finding in reviewed(target).findings if finding.severity != "NOTE"}
    assert checks.isdisjoint({"wrong_gait", "not_following", "timing", "lost_posture"})
    target.m2m.gait = "SOURCE"
    outcome = reviewed(target)
    assert the("wrong_gait", outcome.findings).severity == "NOTE"
    assert word in the("wrong_gait", judged(outcome)).message


def test_a_punch_that_nothing_plays(shared):
    outcome = reviewed(creature(shared, "mannequin/punch", FOX))
    assert "lost_action" not in {finding.check for finding in outcome.findings}
    frozen = replace(outcome.result, motion=outcome.result.motion.cut(np.zeros(len(outcome.result), int)))
    finding = the("lost_action", judged(outcome, frozen))
    assert "DEF_hand_R" in finding.message and 3 <= finding.frames.worst <= 10


def test_a_corpse_that_holds_its_head_up_or_wags_its_tail():
    target = rigs.quadruped(root=True)
    rigs.set_up(target, fall(), [rigs.walk(target), idle(target)])
    outcome = reviewed(target)
    assert "not_slack" not in {finding.check for finding in outcome.findings}
    raised = shifted(outcome.result, np.array([0, 0, 0.5]), "head")
    assert the("not_slack", judged(outcome, raised)).bones == ("head",)
    wagging = turned(outcome.result, "tail.1", (1, 0, 0), 30 * np.sin(np.arange(len(raised)) / 3))
    assert the("not_slack", judged(outcome, wagging)).bones == ("tail.3",)
    raised = shifted(outcome.result, np.array([0, 0, 0.4]), "tail.2")
    assert "its tail" in the("not_slack", judged(outcome, raised)).message


@pytest.mark.parametrize(("clip", "speed"), [("cmu/walk_02", 1.3), ("mannequin/sprint", 6.6), ("fox/idle", 0)])
def test_contacts_are_read_from_the_clip(shared, clip, speed):
    (played,) = clips_of(shared / f"yardstick/clips/{clip}.bvh").values()
    contacts = played.contacts
    assert contacts.grounded and np.median(contacts.speeds) == pytest.approx(speed, rel=0.2, abs=0.05)
    assert contacts.steps.mean() == pytest.approx(float(speed > 0), abs=0.1)
    assert (contacts.holds[:, :2].mean() < 0.5) == (speed > 2)


def test_a_paw_alone_does_not_play_a_punch(shared):
    outcome = reviewed(creature(shared, "mannequin/punch", FOX))
    frozen = cut(outcome.result, [0] * len(outcome.result))
    pawing = turned(frozen, "Front_Leg_Upper_R", (1, 0, 0), -100 * during(frozen, 8, 12, 4))
    assert the("lost_action", judged(outcome, pawing)).severity == "REVIEW"
    lunging = shifted(frozen, 0.4 * during(frozen, 8, 12, 4)[:, None] * frozen.anatomy.forward)
    assert "lost_action" not in {finding.check for finding in judged(outcome, lunging)}


def test_a_tail_must_answer_a_jump_unless_follow_through_is_off(shared):
    target = creature(shared, "cmu/jumps_01", FOX)
    assert "no_follow_through" not in {finding.check for finding in reviewed(target).findings}
    target.m2m.follow_through = 0
    outcome = reviewed(target)
    assert "no_follow_through" not in {finding.check for finding in outcome.findings}
    assert "Tail" in the("no_follow_through", judged(outcome)).bones[0]
