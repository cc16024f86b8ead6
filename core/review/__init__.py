"""Judging a clip by its evaluated poses alone. `docs/review.md` lists the checks and their limits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..motion import cycles
from . import (
    acting,
    carrying,
    collisions,
    course,
    coverage,
    feet,
    floor,
    following,
    gait,
    joints,
    limits,
    posture,
    smoothness,
    stance,
    touches,
)
from .findings import Finding, Severity, worst_first
from .performance import Origin, Performance


def review(played: Performance, origin: Origin | None = None, is_loop: bool = False) -> list[Finding]:
    """The findings, worst first, with frames counted from 0."""
    findings = list(coverage.rig_faults(played.character))
    skeleton = played.character.skeleton
    if origin is None and (opening := cycles.opening_length(skeleton, played.motion)):
        findings.append(smoothness.opening_pose(played, opening))
        played = replace(played, motion=cycles.without_opening_pose(skeleton, played.motion))
    if origin and len(origin.source) != len(played):
        findings += following.wrong_length(played, origin.source)
        origin = None  # their frames do not correspond
    if len(played) < 2:
        origin = None
    for check in _sourceless_checks(origin):
        faults = [finding for finding in check(played) if finding.excess > 1]
        if origin is None:
            findings += [_as_meant(finding) for finding in faults]
        elif faults:
            in_source = list(check(origin.source))
            findings += [_explained(finding, played, origin, in_source) for finding in faults]
    if origin:
        findings += _against_source(played, origin)
    # A cycle that crosses the ground ends on another slope.
    if (is_loop or (origin and _is_cycle(origin))) and not (played.terrain and played.contacts.travels):
        findings += smoothness.loop_seam(played)
    return worst_first(finding for finding in findings if finding.excess > 1)


def _sourceless_checks(origin: Origin | None) -> tuple[Callable[[Performance], Iterator[Finding]], ...]:
    """The checks that need no source, and so can be run on the source too."""
    return (
        partial(feet.foot_sliding, origin=origin),
        floor.sinking,
        smoothness.pops,
        joints.bent_backward,
        joints.out_of_range,
        joints.torn_limbs,
        collisions.legs_crossing,
        collisions.limbs_through_body,
    )


def _against_source(played: Performance, origin: Origin) -> Iterator[Finding]:
    yield from gait.wrong_gait(played, origin)
    yield from acting.lost_action(played, origin)
    yield from acting.not_slack(played, origin)
    yield from acting.stiff_tails(played, origin)
    # Where the target plays the action in a way that suits its build, it is not compared limb for limb.
    other_gait = gait.in_another_gait(played, origin)
    restyled = other_gait | acting.lunges_or_collapses(played, origin)
    compared = origin.followed & ~other_gait
    swings = following.paired_swings(played, origin, compared, restyled)
    # Limbs that are only late are not also reported as unlike the source's.
    late = [f for f in following.out_of_step(played, swings, compared) if f.excess > 1]
    yield from late or following.not_following(played, origin, swings)
    yield from posture.lost_posture(played, origin, compared & ~restyled)
    yield from touches.hands_off_floor(played, origin)
    yield from touches.lost_touches(played, origin)
    yield from stance.lost_stance(played, origin)
    yield from carrying.not_carried(played, origin)
    yield from course.crosswise(played, origin)
    yield from course.facing(played, origin, restyled)
    yield from course.travel(played, origin)
    yield from floor.floating(played, origin, other_gait)
    yield from feet.unplanted(played, origin, other_gait)
    yield from smoothness.jolts(played, origin)
    yield from coverage.not_covered(played, origin, restyled)
    yield from coverage.unpaired_limbs(played, origin)


def _is_cycle(origin: Origin) -> bool:
    source = origin.source
    return cycles.cycle_period(source.character.skeleton, source.motion, origin.settings.loop) > 0


def _as_meant(finding: Finding) -> Finding:
    if not finding.may_be_meant:
        return finding
    return replace(finding, severity=Severity.NOTE, message=f"{finding.message} It may be meant.")


def _explained(finding: Finding, played: Performance, origin: Origin, in_source: list[Finding]) -> Finding:
    """The finding, made a note if the source has the same fault then. One that fails both still needs a look."""
    assert finding.frames
    is_sunk = finding.check == limits.SINKING.name
    # Frames that the animator directed, and a flier's floor, are judged as keyed animation is.
    if finding.may_be_meant and (
        not origin.followed[finding.frames.worst] or (is_sunk and not origin.source.contacts.grounded)
    ):
        return _as_meant(finding)
    first, last = finding.frames.worst - limits.SAME_MOMENT, finding.frames.worst + limits.SAME_MOMENT
    alike = [
        other
        for other in in_source
        if other.measure is finding.measure
        and other.excess >= limits.CARRIED_OVER * finding.excess
        and other.frames
        and other.frames.first <= last
        and other.frames.last >= first
    ]
    # A transfer keeps the target's skin out of the floor, whatever the source's does.
    if not alike or (is_sunk and played.anatomy.skin):
        return finding
    source_fails = any(other.severity == Severity.FAIL and not other.may_be_meant for other in alike)
    severity = Severity.REVIEW if finding.severity == Severity.FAIL and source_fails else Severity.NOTE
    return replace(finding, severity=severity, message=f"{finding.message} The source does too.")
