"""How the best reading differs from the next, and the corrections that would choose between them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array
from ..settings import Axis
from .anatomy import Anatomy, Doubt, Overrides, PartKind, PartMark
from .candidate import Candidate

SURE = 1.5  # a smaller margin is doubtful
_TITLES = {PartMark.LEG: "a leg", PartMark.ARM: "an arm", PartMark.WING: "a wing", PartMark.SECONDARY: "no limb"}


@dataclass(frozen=True, eq=False)
class Reading:
    score: float
    up: Axis  # the world axis
    body: Candidate

    @property
    def front(self) -> Array:
        """(3,): the way that the rest pose faces, in the rig's world."""
        figure = self.body.figure
        return self.body.front * figure.forward @ figure.pose.rotations[figure.hips] @ figure.sample.upright

    @property
    def limbs(self) -> dict[int, PartMark]:
        """The kind of each limb, by its last joint."""
        kinds = {PartMark.LEG: self.body.legs, PartMark.ARM: self.body.arms, PartMark.WING: self.body.wings}
        return {chain[-1]: kind for kind, some in kinds.items() for branch in some for chain in branch.chains}


def margin_and_doubt(best: Reading, others: Sequence[Reading]) -> tuple[float, Doubt | None]:
    """The margin over the best of the `others` that would be paired differently, and a doubt if that is small."""
    for other in sorted(others, key=lambda other: -other.score):
        if doubt := _difference(best, other):
            margin = best.score - other.score
            return margin, doubt if margin < SURE else None
    return np.inf, None


def _difference(best: Reading, other: Reading) -> Doubt | None:
    figure = best.body.figure
    skeleton, hips = figure.skeleton, (figure.hips,)
    if best.up != other.up:
        ups = [reading.up.replace("POS_", "+").replace("NEG_", "-") for reading in (best, other)]
        message = f"is read with {ups[0]} up, but it may be {ups[1]}"
        return Doubt(message, hips, Overrides(up=best.up), Overrides(up=other.up))
    if best.front @ other.front < 0.5:
        message = f"is read as facing {_axis(best.front)}, but it may face {_axis(other.front)}"
        return Doubt(message, hips, Overrides(front=best.front), Overrides(front=other.front))
    first, second = best.limbs, other.limbs
    # A lone pair plays the source's arms whether it is arms or wings.
    is_lone = len(best.body.free_limbs) == len(other.body.free_limbs) == 1
    ends = [
        end
        for end in {**first, **second}
        if first.get(end) != second.get(end)
        and not (is_lone and {first.get(end), second.get(end)} == {PartMark.ARM, PartMark.WING})
    ]
    if ends:
        chains = {c[-1]: c for r in (best, other) for b in r.body.legs + r.body.free_limbs for c in b.chains}
        shared = {joint for end, chain in chains.items() if end not in ends for joint in chain}
        bases = {end: next(joint for joint in chains[end] if joint not in shared) for end in ends}
        taken, rival = ({bases[end]: kinds.get(end, PartMark.SECONDARY) for end in ends} for kinds in (first, second))
        base = bases[ends[0]]
        message = f'has "{skeleton.names[base]}" read as {_TITLES[taken[base]]}, but it may be {_TITLES[rival[base]]}'
        return Doubt(message, tuple(taken), Overrides(parts=taken), Overrides(parts=rival))
    heads = best.body.head, other.body.head
    # A neck, a skull and a jaw all turn the head.
    if np.linalg.norm(np.subtract(*figure.boxes[list(heads)].mean(axis=1))) > 0.4 * figure.size:
        message = 'has "{}" read as its head, but that may be "{}"'.format(*(skeleton.names[head] for head in heads))
        return Doubt(message, heads, *(Overrides(parts={head: PartMark.HEAD}) for head in heads))
    return None


def _axis(direction: Array) -> str:
    index = int(np.abs(direction).argmax())
    return "+-"[int(direction[index] < 0)] + "XYZ"[index]


def may_be_swayed(body: Anatomy, paired: Iterable[tuple[int, str, int]]) -> bool:
    """Whether these pairs, as in `Overrides`, could change or settle a reading that was made without them."""

    def agrees(joint: int, kind: str, side: int) -> bool:
        if not side:
            return joint == body.head.joint
        limb = next((limb.part for limb in body.limbs if limb.part.joints[0] in body.skeleton.lineage(joint)), None)
        return not body.sides[joint] or (
            limb is not None and limb.side == side and kind in (limb.kind, PartKind.ARM, PartKind.WING)
        )

    return any(body.doubt or not agrees(*pair) for pair in paired)
