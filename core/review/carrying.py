"""What the source animates that the result lacks: stretch, props, and bones that have no pair."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..people.jitter import SHAKES, shake_of
from ..people.props import grips_of, read_props, sounds_like_prop
from ..people.stretch import Stretch, read_stretch
from ..people.surfaces import arms_of
from ..solver.people.holding import match_props
from . import limits
from .findings import Finding, Frames, Severity
from .performance import Origin, Performance

_NAMED = 8  # bones in one message


def not_carried(played: Performance, origin: Origin) -> Iterator[Finding]:
    is_alike = origin.is_alike(played.anatomy)
    if played.bones and origin.given.bones:
        yield from _stretch(played, origin, is_alike)
        yield from _props(played, origin) if is_alike else ()
    if is_alike:
        yield from _unpaired(origin)
    if is_alike and not origin.settings.smooth_jitter and shake_of(origin.given.anatomy, origin.given.motion) > SHAKES:
        yield Finding(
            "pop", Severity.NOTE, "The source jitters. Raise Smooth Jitter.", (), Frames(0, len(played) - 1, 0)
        )


def _listed(names: Sequence[str]) -> str:
    quoted = [f'"{name}"' for name in names[:_NAMED]] + [f"{len(names) - _NAMED} more"] * (len(names) > _NAMED)
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


def _amounts(clip: Performance, stretch: Stretch, joints: Sequence[int]) -> Array:
    """(2, frames, joints): how far each is scaled, and how far it slides in body sizes."""
    amounts = np.zeros((2, len(stretch.scales), len(joints)))
    for column, joint in enumerate(joints):
        if joint in stretch.joints:
            at = stretch.joints.index(joint)
            amounts[0, :, column] = np.abs(stretch.scales[:, at] - 1).max(axis=1)
            amounts[1, :, column] = rot.length(stretch.slides[:, at]) / clip.anatomy.size
    return amounts


def _is_keyed(clip: Performance, stretch: Stretch, joint: int) -> bool:
    """Whether it does more than inherit its parent's scale."""
    assert clip.bones
    rig, take = clip.bones
    scales = take.channels.scales[:, rig.joint_bones[joint]]
    return bool(stretch.slide(joint).any() or np.abs(scales - 1).max() > limits.LOST_SCALE.review / 4)


def _stretch(played: Performance, origin: Origin, is_alike: bool) -> Iterator[Finding]:
    given = origin.given
    assert given.bones and played.bones
    wanted = read_stretch(*given.bones, given.anatomy.hips)
    twins = given.anatomy.twins if origin.settings.mirror else np.arange(len(given.anatomy.skeleton))
    pairs = [pair for pair in origin.pairs if twins[pair.source] in wanted.joints]
    paired = {twins[pair.source] for pair in origin.pairs}
    led = {joint for end in paired for joint in given.anatomy.skeleton.lineage(end)}
    if loose := [joint for joint in wanted.joints if joint not in led and _is_keyed(given, wanted, joint)]:
        message = f"The source scales or slides {_listed(given.character.names(loose))}, which no pair carries over."
        yield Finding("not_carried", Severity.NOTE, message, (), Frames(0, len(played) - 1, 0))
    if not pairs:
        return
    asked = _amounts(given, wanted, [twins[pair.source] for pair in pairs])
    got = _amounts(played, read_stretch(*played.bones, played.anatomy.hips), [pair.target for pair in pairs])
    lost = (asked - got) * (got < limits.CARRIED_OVER * asked) * origin.followed[:, None]
    for check, amounts, verb in zip((limits.LOST_SCALE, limits.LOST_SLIDE), lost, ("scales", "slides"), strict=True):
        peaks = amounts.max(axis=0) / check.review
        if items := [int(item) for item in np.argsort(-peaks) if peaks[item] > 1 / 4]:
            names = played.character.names(pairs[item].target for item in items)
            cause = "A control rig or a connected bone cannot take it" if is_alike else "Only a like body takes that"
            message = (
                f"The source {verb} the bones that are paired with {_listed(names)}, and the target does not. {cause}."
            )
            frames = Frames(0, len(played) - 1, int(amounts.max(axis=1).argmax()))
            yield Finding(
                check.name,
                Severity.REVIEW if is_alike and peaks.max() > 1 else Severity.NOTE,
                message,
                tuple(names),
                frames,
            )


def _props(played: Performance, origin: Origin) -> Iterator[Finding]:
    given, body = origin.given, played.anatomy
    assert given.bones and played.bones
    (rig, take), whole = played.bones, Frames(0, len(played) - 1, 0)
    props = read_props(given.bones[0], given.anatomy, given.bones[1])
    paired = {given.anatomy.rest.names[pair.source]: body.rest.names[pair.target] for pair in origin.pairs}
    matched = match_props(props, rig.turned(body.upright), body, paired, origin.settings.mirror) if props else {}
    for prop in [prop for prop in props if sounds_like_prop(prop.name) and prop not in matched.values()]:
        if np.ptp(prop.grips.turns[:, int(prop.side < 0)], axis=0).max() > limits.TURNS:
            message = f'The source moves "{prop.name}" in its hand, and the target has no bone for a prop there.'
            yield Finding("not_carried", Severity.NOTE, message, (), whole)
    for bone, model in matched.items():
        if model is None or not (held := model.grips.weights[:, int(model.side < 0)] > 0.99).any():
            continue
        side = -model.side if origin.settings.mirror else model.side
        if side not in arms_of(body):
            continue
        paths = (
            model.grips.offsets[:, int(model.side < 0)] / arms_of(given.anatomy)[model.side].length,
            grips_of(rig, body, take, bone, body.upright).offsets[:, int(side < 0)] / arms_of(body)[side].length,
        )
        wanted, got = (rot.length(path - np.median(path[held], axis=0)) for path in paths)
        strays = (
            np.maximum(
                got - wanted / limits.CARRIED_OVER, rot.length(paths[1]) - rot.length(paths[0]) - limits.CARRIED_OVER
            )
            * held
        )
        for frames, amount, _ in limits.DROPPED_PROP.stretches((strays * origin.followed)[:, None], played.fps):
            message = f'"{rig.bones.names[bone]}" leaves its place in the hand by {amount:.0%} of an arm\'s length.'
            yield limits.DROPPED_PROP.finding(amount, message, [rig.bones.names[bone]], frames)


def _unpaired(origin: Origin) -> Iterator[Finding]:
    """Fingers, eyes, a jaw or a tail. A whole limb with no pair is reported by `coverage.unpaired_limbs`."""
    body, rotations = origin.source.anatomy, origin.source.motion.rotations[:: 1 + len(origin.source) // 200]
    skeleton = body.skeleton
    led = {joint for pair in origin.pairs for joint in skeleton.lineage(pair.source)}
    led |= {
        joint for limb in body.limbs if led.isdisjoint(limb.joints) for joint in skeleton.subtree(limb.part.joints[0])
    }
    loose = [joint for joint in skeleton.subtree(body.hips)[1:] if joint not in led]
    local = rot.compose(rot.inverse(rotations[:, skeleton.parents[loose]]), rotations[:, loose])
    turning = [joint for joint, swing in zip(loose, np.ptp(local, axis=0), strict=True) if swing.max() > limits.TURNS]
    if names := [skeleton.names[joint] for joint in turning if not sounds_like_prop(skeleton.names[joint])]:
        message = f"The source turns {_listed(names)}, which no pair carries over."
        yield Finding("not_carried", Severity.NOTE, message, (), Frames(0, len(origin.source) - 1, 0))
