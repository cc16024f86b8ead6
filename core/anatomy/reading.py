"""Reading a body: every likely way up, front and set of limbs is scored as a whole, and the best is taken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.order import median
from ..rig.hierarchy import find_hips
from ..rig.roles import LEG
from ..rig.skeleton import Motion, Skeleton
from ..rig.skin import Skin
from ..settings import Axis
from . import stance
from .anatomy import LEVEL, NO_OVERRIDES, UP, Anatomy, Overrides, Part, PartKind
from .choosing import ranked_readings
from .describing import describe
from .doubt import Reading, margin_and_doubt
from .evidence import floor
from .facing import AXES, Landmarks
from .figure import Figure, RigSample, figures_of
from .parts import divide
from .stance import SkeletonPose

_OUT_OF_REACH = 6.0  # an axis that scores this far below the best for up is not tried
_LIKELY = 3.0  # a symmetric body on a floor scores more than this, even with no limbs or names
_HELD_UPRIGHT = 1.0  # a bonus where the clips keep the rest pose's up axis


def read_anatomy(
    rest: Skeleton,
    motions: Sequence[Motion] = (),
    skin: Skin | None = None,
    origin: Array | None = None,
    overrides: Overrides = NO_OVERRIDES,
) -> Anatomy:
    """Read a rig's body. `origin` is its object's place. Tails and rolls are ignored, since importers invent them."""
    skin = skin if skin is not None and (skin.owners >= 0).any() else None
    origin = np.zeros(3, np.float32) if origin is None else origin
    sample = RigSample(rest, find_hips(rest, skin), motions, skin, origin, overrides, rot.IDENTITY)
    is_folded = stance.is_folded(rest, sample.hips)
    readings = _in_clips(sample, _likely_ups(sample)) if is_folded and motions else _at_rest(sample)
    best = _best(readings)
    figure, parts = divide(best.body)
    lies = figure.sample.upright[2] @ AXES[best.up] < 0.5
    needs_stance = bool(motions) and not is_folded and (lies or stance.is_lopsided(figure.skeleton, parts, figure.left))
    if needs_stance or overrides.stance:
        again = _in_clips(sample, {best.up: 0.0})
        lead = best.score - max(reading.score for reading in again)
        readings = [other for other in readings if other.up != best.up]
        readings += [replace(reading, score=reading.score + lead) for reading in again]
        best = max(readings[-len(again) :], key=lambda reading: reading.score)
        figure, parts = divide(best.body)
    stands = not (is_folded or needs_stance or overrides.stance)
    margin, doubt = margin_and_doubt(best, readings)
    return replace(describe(_stood_up(figure, parts, stands), parts, stands), margin=margin, doubt=doubt)


def _best(readings: Sequence[Reading]) -> Reading:
    """The best reading. If none is likely, the best with Z up."""
    return max(readings, key=lambda each: (each.score > _LIKELY or each.up == Axis.POS_Z, each.score))


def _likely_ups(sample: RigSample) -> dict[Axis, float]:
    if sample.overrides.up != Axis.AUTO:
        return {sample.overrides.up: 0.0}
    scores = floor.for_up(sample)
    return {up: score for up, score in scores.items() if score > max(scores.values()) - _OUT_OF_REACH}


def _read(sample: RigSample, pose: SkeletonPose, ups: dict[Axis, float]) -> list[Reading]:
    """Each reading of the pose, for each of the world's axes that its Z may stand for."""
    ranked = [scored for figure in figures_of(sample, pose) for scored in ranked_readings(figure)]
    return [Reading(score + for_up, up, body) for up, for_up in ups.items() for score, body in ranked]


def _at_rest(sample: RigSample) -> list[Reading]:
    """The readings of the rest pose. It may lie along one axis while its clips stand along another."""
    ups, readings = _likely_ups(sample), []
    across = _plainly_across(sample)
    for resting in (name for name, axis in AXES.items() if not axis @ across or name == max(ups, key=ups.__getitem__)):
        carried = floor.carried_to(sample, resting)
        fitting = {up: ups[up] + _HELD_UPRIGHT * (resting == carried) for up in (resting, carried) if up in ups}
        if fitting:
            upright = sample.with_up(AXES[resting])
            readings += _read(upright, SkeletonPose.at_rest(upright.rest), fitting)
    return readings


def _plainly_across(sample: RigSample) -> Array:
    """The one axis of the world across which the rest pose is symmetric, which cannot be up. Zero if there is none."""
    misfits = Landmarks.of(sample.rest, sample.hips, None).asymmetry(rot.IDENTITY)
    return rot.IDENTITY[misfits.argmin()] * (median(misfits) - misfits.min() > 0.025)


def _in_clips(sample: RigSample, ups: dict[Axis, float]) -> list[Reading]:
    """The readings of the animator's stance, or else of the mean of the frames in which the body stands tallest."""
    readings, given = [], sample.overrides.stance
    for up, score in ups.items():
        upright = sample.with_up(AXES[up])
        frames = given.turned(upright.upright) if given else upright.frames
        assert frames is not None
        frames = frames if given else stance.tallest_frames(frames, upright.rest, sample.hips)
        readings += _read(upright, stance.mean_pose(upright.rest, sample.hips, frames), {up: score})
    return readings


def _stood_up(figure: Figure, parts: tuple[Part, ...], stands: bool) -> Figure:
    """Put a person in a standard pose, upright with the feet under the hips, whatever the rest pose or the clips."""
    pose, frames, overrides = figure.pose.copy(), figure.sample.frames, figure.overrides
    left = _across_hips(pose, parts, figure.left) if not stands and overrides.facing == Axis.AUTO else figure.left
    person = stance.personhood(pose.heads, parts, pose.rest)
    if not (stands or overrides.stance) and (person > 0.5 or _is_named_person(figure, parts)):
        stance.stand_up(pose, figure.hips, parts, left, frames)
        person = 1.0
    if person and not overrides.stance:
        stance.close_legs(pose, parts, left, person)
        if frames and not (stands and figure.joint_skins):
            stance.level_feet(pose, parts, left, frames, keeps_pitch=stands)
    return replace(figure, pose=pose, left=left)


def _is_named_person(figure: Figure, parts: Sequence[Part]) -> bool:
    """Whether the names show a person: two named legs, two arms or none, and no tail. For clips that never stand."""
    legs, arms = ([part for part in parts if part.kind == kind] for kind in (PartKind.LEG, PartKind.ARM))
    has_tail = any(role and role.part == "tail" for role in figure.roles)
    return (
        len(legs) == 2
        and len(arms) in (0, 2)
        and not has_tail
        and all(figure.named(leg.joints, LEG[:3]) for leg in legs)
    )


def _across_hips(pose: SkeletonPose, parts: Sequence[Part], left: Array) -> Array:
    across = sum((part.side * pose.heads[part.main[0]] for part in parts if part.side), np.zeros(3)) * LEVEL
    if len(legs := [part.main[0] for part in parts if part.kind == PartKind.LEG]) > 3:
        # Hips and shoulders swing with each step, and the line between them does not.
        across = across + rot.cross(UP, pose.heads[legs[-2:]].sum(axis=0) - pose.heads[legs[:2]].sum(axis=0))
    is_even = sum(part.side for part in parts) == 0 and rot.unit(across) @ left > 0.7
    return rot.unit(across).astype(np.float32) if is_even else left
