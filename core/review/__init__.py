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
    grips,
    joints,
    posture,
    smoothness,
    stance,
    touches,
)
from .findings import Finding, worst_first
from .performance import Origin, Performance

_AS_IN_SOURCE = 0.5  # a source's fault of at least this share of the result's is where it came from
_SAME_MOMENT = 2  # frames


def review(played: Performance, origin: Origin | None = None, is_loop: bool = False) -> list[Finding]:
    """The findings, worst first, with frames counted from 0."""
    findings = list(coverage.rig_faults(played.character))
    skeleton = played.character.skeleton
    if origin is None and (opening := cycles.opening_length(skeleton, played.motion)):
        findings.append(smoothness.opening_pose(played, opening))
        played = replace(played, motion=cycles.without_opening_pose(skeleton, played.motion))
    if origin and len(origin.source) != len(played):
        findings += following.wrong_length(played, origin.source)
        origin = None  # no frame of one stands for a frame of the other
    if len(played) < 2:
        origin = None
    for check in _own_checks(origin):
        own = [finding for finding in check(played) if finding.excess > 1]
        if origin is None:
            findings += [_as_meant(finding) for finding in own]
        elif own:
            in_source = list(check(origin.source))
            findings += [_explained(finding, played, origin, in_source) for finding in own]
    if origin:
        findings += _against_source(played, origin)
    # A cycle that crosses the ground ends on another slope.
    if (is_loop or (origin and _is_cycle(origin))) and not (played.terrain and played.contacts.travels):
        findings += smoothness.loop_seam(played)
    return worst_first(finding for finding in findings if finding.excess > 1)


def _own_checks(origin: Origin | None) -> tuple[Callable[[Performance], Iterator[Finding]], ...]:
    """Those that need no source, and so can be run on the source too."""
    return (
        partial(feet.foot_sliding, origin=origin),
        floor.sinking,
        smoothness.pops,
        joints.joint_range,
        joints.torn_limbs,
        collisions.legs_crossing,
        collisions.limbs_through_body,
    )


def _against_source(played: Performance, origin: Origin) -> Iterator[Finding]:
    yield from acting.wrong_gait(played, origin)
    yield from acting.lost_action(played, origin)
    yield from acting.not_slack(played, origin)
    shadowing = replace(origin, recast=acting.in_its_gait(played, origin))
    posing = replace(origin, recast=shadowing.recast | acting.in_its_way(played, origin))
    swings = following.paired_swings(played, shadowing)
    # Limbs that are only late are not also said to be astray.
    late = [finding for finding in following.out_of_step(played, shadowing, swings) if finding.excess > 1]
    yield from late or following.not_following(played, origin, swings)
    yield from posture.lost_posture(played, posing)
    yield from grips.lost_grips(played, origin)
    yield from touches.lost_touches(played, origin)
    yield from stance.lost_stance(played, origin)
    yield from carrying.not_carried(played, origin)
    yield from course.crosswise(played, origin)
    yield from course.facing(played, posing)
    yield from course.travel(played, origin)
    yield from floor.floating(played, origin)
    yield from feet.unplanted(played, origin)
    yield from smoothness.jolts(played, origin)
    yield from coverage.not_covered(played, posing)
    yield from coverage.unpaired_limbs(played, origin)


def _is_cycle(origin: Origin) -> bool:
    source = origin.source
    return cycles.cycle_period(source.character.skeleton, source.motion, origin.settings.loop) > 0


def _as_meant(finding: Finding) -> Finding:
    if not finding.may_be_meant:
        return finding
    return replace(finding, severity="NOTE", message=f"{finding.message} It may be meant.")


def _explained(finding: Finding, played: Performance, origin: Origin, in_source: list[Finding]) -> Finding:
    """A fault that the source has too is faithful. Only a gross one still needs a look."""
    assert finding.frames
    is_sunk = finding.check == floor.SINKING.name
    # The animator's own frames, and a flier's floor, are judged as keyed animation is.
    if finding.may_be_meant and (
        not origin.followed[finding.frames.worst] or (is_sunk and not origin.source.contacts.grounded)
    ):
        return _as_meant(finding)
    first, last = finding.frames.worst - _SAME_MOMENT, finding.frames.worst + _SAME_MOMENT
    alike = [
        other
        for other in in_source
        if other.measure is finding.measure
        and other.excess >= _AS_IN_SOURCE * finding.excess
        and other.frames
        and other.frames.first <= last
        and other.frames.last >= first
    ]
    # A transfer keeps the target's own skin out of the floor, whatever the source's does.
    if not alike or (is_sunk and played.anatomy.skin):
        return finding
    gross = finding.severity == "FAIL" and any(other.severity == "FAIL" and not other.may_be_meant for other in alike)
    return replace(finding, severity="REVIEW" if gross else "NOTE", message=f"{finding.message} The source does too.")
