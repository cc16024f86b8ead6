"""Judging a clip by its evaluated poses alone. `docs/review.md` lists the checks and their limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..motion import cycles
from . import collisions, coverage, feet, following, joints, smoothness
from .clip import Clip, Origin
from .findings import Finding, worst_first

_AS_IN_SOURCE = 0.5  # a source's fault of at least this share of the result's is where it came from
_SAME_MOMENT = 2  # frames


def review(clip: Clip, origin: Origin | None = None, is_loop: bool = False) -> list[Finding]:
    """The findings, worst first, with frames counted from 0."""
    findings = list(coverage.rig_faults(clip.character))
    skeleton = clip.character.skeleton
    if origin is None and (opening := cycles.opening_length(skeleton, clip.motion)):
        findings.append(smoothness.opening_pose(clip, opening))
        clip = replace(clip, motion=cycles.without_opening_pose(skeleton, clip.motion))
    if origin and len(origin.source) != len(clip):
        findings += following.wrong_length(clip, origin.source)
        origin = None  # no frame of one stands for a frame of the other
    if len(clip) < 2:
        origin = None
    own = [finding for finding in _own_faults(clip, origin) if finding.excess > 1]
    if origin is None:
        findings += [_as_meant(finding) for finding in own]
    else:
        in_source = list(_own_faults(origin.source, None)) if own else []
        findings += [_as_inherited(finding, in_source) for finding in own]
        findings += _against_source(clip, origin)
    if is_loop or (origin and _is_cycle(origin)):
        findings += smoothness.loop_seam(clip)
    return worst_first(finding for finding in findings if finding.excess > 1)


def _own_faults(clip: Clip, origin: Origin | None) -> Iterator[Finding]:
    yield from feet.foot_sliding(clip, origin)
    yield from feet.gliding(clip)
    yield from feet.ground_penetration(clip)
    yield from smoothness.pops(clip)
    yield from joints.joint_range(clip)
    yield from collisions.legs_crossing(clip)
    yield from collisions.hand_through_body(clip)


def _against_source(clip: Clip, origin: Origin) -> Iterator[Finding]:
    swings = following.paired_swings(clip, origin)
    # Limbs that are only late are not also said to be astray.
    late = [finding for finding in following.out_of_step(clip, swings) if finding.excess > 1]
    yield from late or following.not_following(clip, swings)
    yield from following.direction(clip, origin)
    yield from feet.floating(clip, origin)
    yield from coverage.not_covered(clip, origin)
    yield from coverage.unpaired_limbs(origin)


def _is_cycle(origin: Origin) -> bool:
    source = origin.source
    return cycles.cycle_period(source.character.skeleton, source.motion, origin.settings.loop) > 0


def _as_meant(finding: Finding) -> Finding:
    if not finding.may_be_meant:
        return finding
    return replace(finding, severity="NOTE", message=f"{finding.message} It may be meant.")


def _as_inherited(finding: Finding, in_source: list[Finding]) -> Finding:
    """A fault that the source has too is faithful. Only a gross one still needs a look."""
    assert finding.frames
    first, last = finding.frames.worst - _SAME_MOMENT, finding.frames.worst + _SAME_MOMENT
    alike = [
        other
        for other in in_source
        if other.check == finding.check
        and other.excess >= _AS_IN_SOURCE * finding.excess
        and other.frames
        and other.frames.first <= last
        and other.frames.last >= first
    ]
    if not alike:
        return finding
    gross = finding.severity == "FAIL" and any(other.severity == "FAIL" and not other.may_be_meant for other in alike)
    return replace(finding, severity="REVIEW" if gross else "NOTE", message=f"{finding.message} The source does too.")
