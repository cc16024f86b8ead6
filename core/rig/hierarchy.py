"""The anatomical hierarchy, which a rig's parenting need not follow."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import IDENTITY, between, dot, length, unit
from .loose_bones import attach_loose
from .roles import Role, roles_of
from .skeleton import Skeleton
from .skin import Skin

_SAME_PLACE = 0.002  # in body sizes: two bones that a rigger snapped together
_LIMB = 0.1  # in body sizes: a branch that spans less is no limb
_LEG = 0.25  # in body sizes: the controls of a foot span less
_ROOT_HEIGHT = 0.3  # a bone under this share of the height of what it carries is a root, not the hips
_KNEE_HEIGHT = 0.8  # of the hips' height: a leg has a joint lower than this
_BODY_SKIN = 0.1  # of all the skin: a bone that carries more is part of the body, however low it starts
_APART = 0.05  # in body sizes: a root bone is at least this far from the hips
_UPS = np.concatenate([IDENTITY[::-1], -IDENTITY[::-1]])  # the likeliest first
_TO_UPRIGHT = np.round([between(up, _UPS[0]) for up in _UPS])


def offsets(skeleton: Skeleton) -> Array:
    """(joints,): each joint's distance from its parent."""
    return length(skeleton.heads - skeleton.heads[skeleton.parents]) * (skeleton.parents >= 0)


def bulk(skeleton: Skeleton) -> Array:
    """(joints,): the total bone length below each joint."""
    total, spans, parents = [0.0] * len(skeleton), offsets(skeleton).tolist(), skeleton.parents.tolist()
    for joint in reversed(range(len(skeleton))):
        if parents[joint] >= 0:
            total[parents[joint]] += total[joint] + spans[joint]
    return np.array(total)


def _main_line(skeleton: Skeleton, weights: Array) -> list[int]:
    """From the root with the most bone length below it, down the branch with the most at each fork."""
    roots = np.flatnonzero(skeleton.parents < 0)
    # Two roots with the same bone length are unparented limbs.
    is_limb = (np.abs(weights[roots, None] - weights[roots]) < 0.02 * weights[roots]).sum(axis=1) > 1
    line = [int(roots[(weights[roots] * np.where(is_limb, 0.1, 1)).argmax()])]
    while skeleton.children[line[-1]]:
        line.append(max(skeleton.children[line[-1]], key=lambda child: weights[child]))
    return line


def _next_apart(skeleton: Skeleton, line: list[int]) -> int:
    """The first joint of the line that is well away from its start, or else the start."""
    return line[int(np.argmax(length(skeleton.heads[line] - skeleton.heads[line[0]]) > _APART * skeleton.size))]


def _root_upright(skeleton: Skeleton) -> Array:
    """(3, 3): turns a rig that lies on its side so that its root bone is under it. Any other is left as it is."""
    line = _main_line(skeleton, bulk(skeleton))
    step = skeleton.heads[(first := _next_apart(skeleton, line))] - skeleton.heads[line[0]]
    lowest = ((skeleton.heads - skeleton.heads[line[0]]) @ _UPS.T).min(axis=0)
    is_under = (_UPS @ unit(step) > _ROOT_HEIGHT) & (lowest > -_APART * skeleton.size)
    # A root bone leads straight to the fork of the hips. The end of a snake does not.
    forks = any(len(skeleton.children[joint]) > 2 for joint in line[line.index(first) :][:2])
    # A tailless animal's hips are also at its very end, but they carry its hind legs.
    branches = [skeleton.subtree(child) for child in skeleton.children[line[0]] if child not in line]
    legs = sum(
        len(branch) > 2 and np.ptp(skeleton.heads[branch], axis=0).max() > _LEG * skeleton.size for branch in branches
    )
    # The legs must reach back down toward a root bone.
    body = skeleton.heads[skeleton.subtree(first)] - skeleton.heads[line[0]]
    is_under &= (body @ _UPS.T).min(axis=0) < _KNEE_HEIGHT * (_UPS @ step)
    return _TO_UPRIGHT[is_under.argmax() * (forks and legs < 2)]


@lru_cache(maxsize=4)  # by identity: it is asked for each clip of a skeleton
def find_hips(skeleton: Skeleton, skin: Skin | None = None) -> int:
    """The first joint on the way down from the main root that is not a root bone."""
    line = skeleton.lineage(_below_roots(skeleton))
    skinned = [joint for joint in line if skin and _carries_body_skin(skeleton, skin, joint)]
    # With no legs under them, the hips are as low as a root bone.
    named = [joint for joint in line[:-1] if roles_of([skeleton.names[joint]]) == [Role("hips", 0)]]
    return min([*skinned, *named, line[-1]])


def _carries_body_skin(skeleton: Skeleton, skin: Skin, joint: int) -> bool:
    """Whether it carries much of the skin, or some of it and a pair of limbs besides the body."""
    share, branches = (skin.owners == joint).mean(), np.isin(skeleton.children[joint], skin.owners).sum()
    return bool(share > (_BODY_SKIN / 4 if branches > 2 else _BODY_SKIN))


def _below_roots(skeleton: Skeleton) -> int:
    """The first joint on the main line that is neither under the body nor a duplicate of its child."""
    skeleton = skeleton.turned(_root_upright(skeleton))
    weights, heights = bulk(skeleton), skeleton.heads[:, 2] - skeleton.heads[:, 2].min()
    line = _main_line(skeleton, weights)
    for index, (joint, child) in enumerate(zip(line, line[1:], strict=False)):
        is_near = length(skeleton.heads[child] - skeleton.heads[joint]) < _SAME_PLACE * skeleton.size
        carried = heights[_next_apart(skeleton, line[index:])] - _SAME_PLACE * skeleton.size
        under = len(line) - index > 2 and heights[joint] < _ROOT_HEIGHT * carried
        # A folded rest pose can put the hips lowest, but then a pair of limbs starts from them too.
        others = [other for other in skeleton.children[joint] if other != child]
        extents = [length(np.ptp(skeleton.heads[skeleton.subtree(other)], axis=0)) for other in others]
        limbs = [
            other
            for other, extent in zip(others, extents, strict=True)
            if extent > _LIMB * skeleton.size and not _lies_on_floor(skeleton, other, joint)
        ]
        pairs = combinations(weights[limbs].tolist(), 2)
        if any(abs(first - second) < 0.1 * first for first, second in pairs) or not (under or (is_near and not others)):
            return int(joint)
    return int(line[0])


def _lies_on_floor(skeleton: Skeleton, branch: int, root: int) -> bool:
    """Whether a branch stays at the root's height under a standing body, as the pivots of a foot control do."""
    rise = skeleton.heads[:, 2] - skeleton.heads[root, 2]
    height = rise[skeleton.subtree(root)].max()
    return bool(height > _LIMB * skeleton.size and np.abs(rise[skeleton.subtree(branch)]).max() < 0.2 * height)


def joints_of(
    bones: Skeleton, deforms: Array, read_skin: Callable[[], Skin | None], steering: Collection[str] = ()
) -> tuple[Skeleton, Array]:
    """The deforming bones with anatomical parents, and each one's index among all the `bones`.

    `steering` names the IK targets and poles. `read_skin` gives the skin by bone, and is called only if there are any,
    or if some bones hang outside the body.
    """
    read_skin = cache(read_skin)
    if steering:
        deforms = deforms & ~_controls(bones, steering, read_skin())
    chosen = np.flatnonzero(deforms) if deforms.any() else np.arange(len(bones))
    parents = _deforming_parents(bones, chosen)
    skeleton = Skeleton(tuple(bones.names[bone] for bone in chosen), parents, bones.heads[chosen], bones.tails[chosen])
    if len(chosen) < len(bones):
        skeleton = _join_strays(skeleton, bones.parents[chosen] >= 0)
        skeleton = _tips_last(_tail_last(skeleton))
    skeleton, order = _parents_first(skeleton)
    chosen, hips = chosen[order], find_hips(skeleton)
    if len(skeleton.subtree(hips)) + len(skeleton.lineage(hips)) - 1 == len(skeleton):
        return skeleton, chosen
    skin, upright = read_skin(), _root_upright(skeleton)
    skin = replace(skin.of_bones(chosen), points=skin.points @ upright.T) if skin and len(skin.points) else None
    parents, helpers = attach_loose(skeleton.turned(upright), find_hips(skeleton, skin), skin)
    skeleton, again = _parents_first(replace(skeleton, parents=parents), helpers)
    return skeleton, chosen[again]


def _controls(bones: Skeleton, steering: Collection[str], skin: Skin | None) -> Array:
    """(bones,) bool: the steering bones that carry no skin, their descendants, and ancestors that hold nothing else."""
    skinned, found = set(skin.owners.tolist()) if skin else set(), np.zeros(len(bones), bool)
    for carried in (bones.subtree(bones.index(name)) for name in steering):
        found[carried] |= skinned.isdisjoint(carried)
    for bone, children in reversed(list(enumerate(bones.children))):
        found[bone] |= bool(children) and found[children].all() and bone not in skinned and bool(skinned)
    return found


def _deforming_parents(bones: Skeleton, chosen: Array) -> Array:
    """The nearest ancestor that deforms, or that lies exactly on a deforming bone, as Rigify's ORG bones do."""
    joint_at = {bone: joint for joint, bone in enumerate(chosen.tolist())}
    directions = unit(bones.tails - bones.heads)
    for bone in sorted(set(range(len(bones))) - set(joint_at)):
        apart = length(bones.heads[chosen] - bones.heads[bone])
        twins = (apart < _SAME_PLACE * bones.size) & (dot(directions[chosen], directions[bone]) > 0.99)
        if twins.any():
            joint_at[bone] = int(twins.argmax())
    parents = np.full(len(chosen), -1)
    for joint, bone in enumerate(chosen.tolist()):
        for ancestor in reversed(bones.lineage(bone)[:-1]):
            if ancestor in joint_at and not _descends(parents, joint_at[ancestor], joint):
                parents[joint] = joint_at[ancestor]
                break
    return parents


def _descends(parents: Array, joint: int, ancestor: int) -> bool:
    while joint >= 0 and joint != ancestor:
        joint = parents[joint]
    return joint == ancestor


def _join_strays(skeleton: Skeleton, has_parent_bone: Array) -> Skeleton:
    """Parent each piece that hangs only from mechanism bones to the nearest bone of the main piece."""
    weights = bulk(_parents_first(skeleton)[0])[np.argsort(_parents_first(skeleton)[1])]
    main, *others = sorted(np.flatnonzero(skeleton.parents < 0).tolist(), key=lambda root: -weights[root])
    strays = [root for root in others if has_parent_bone[root]]
    parents, joined = skeleton.parents.copy(), skeleton.subtree(main)
    while strays:
        starts, spans = skeleton.heads[joined], skeleton.tails[joined] - skeleton.heads[joined]
        to_strays = skeleton.heads[strays][:, None] - starts
        along = np.clip(dot(to_strays, spans) / np.maximum(dot(spans, spans), 1e-20), 0, 1)
        # Where bones meet, the one that ends there wins.
        gaps = length(to_strays - along[..., None] * spans) + (1 - along) * _SAME_PLACE * skeleton.size
        stray, host = np.unravel_index(gaps.argmin(), gaps.shape)
        parents[strays[stray]] = joined[host]
        joined += skeleton.subtree(strays.pop(stray))
    return replace(skeleton, parents=parents)


def _tail_last(skeleton: Skeleton) -> Skeleton:
    """Rigify runs the deforming bones from the tip of the tail to the head. Start them at the hips."""
    parents = skeleton.parents.copy()
    for root in np.flatnonzero(parents < 0).tolist():
        line = [root]
        while len(below := skeleton.children[line[-1]]) == 1:
            if length(skeleton.heads[below[0]] - skeleton.tails[line[-1]]) > _SAME_PLACE * skeleton.size:
                break
            line.append(below[0])
        branches = sum(len(skeleton.subtree(child)) > 2 for child in skeleton.children[line[-1]])
        if len(line) > 3 and branches > 2:
            parents[line] = [*line[1:], -1]
    return replace(skeleton, parents=parents)


def _tips_last(skeleton: Skeleton) -> Skeleton:
    """Reverse a tail that is parented to the hips by its tip and drawn back toward them."""
    parents, near = skeleton.parents.copy(), _SAME_PLACE * skeleton.size
    for end in (joint for joint, children in enumerate(skeleton.children) if not children):
        line = [end]
        while (above := skeleton.parents[line[-1]]) >= 0 and len(skeleton.children[above]) == 1:
            line.append(int(above))
        gaps = length(np.array([skeleton.tails[end], skeleton.heads[line[-1]]]) - skeleton.heads[above])
        if above >= 0 and len(line) > 1 and gaps[0] < near < gaps[1]:
            parents[line] = [above, *line[:-1]]
    return replace(skeleton, parents=parents)


def _parents_first(skeleton: Skeleton, left_out: Collection[int] = ()) -> tuple[Skeleton, Array]:
    order, pending = [], np.flatnonzero(skeleton.parents < 0).tolist()[::-1]
    while pending:
        if (joint := pending.pop()) not in left_out:
            order.append(joint)
            pending += skeleton.children[joint][::-1]
    return select(skeleton, np.array(order)), np.array(order)


def select(skeleton: Skeleton, joints: Array) -> Skeleton:
    """The skeleton of these joints, in this order. A joint whose parent is left out becomes a root."""
    places = np.full(len(skeleton) + 1, -1)
    places[joints] = np.arange(len(joints))
    names = tuple(skeleton.names[joint] for joint in joints)
    return Skeleton(names, places[skeleton.parents[joints]], skeleton.heads[joints], skeleton.tails[joints])
