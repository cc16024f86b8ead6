"""Bones that hang from the root, outside the body: feet that were IK targets, and helpers that sit on a joint."""

from __future__ import annotations

from itertools import combinations, product

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import cross, length
from .names import is_end_marker, sounds_secondary
from .skeleton import Skeleton
from .skin import Skin

SITS_ON = 0.03  # in body sizes: a bone placed by eye on a joint
_FOOT_HEIGHT = 0.15  # of the body's height
_LONGEST_SHIN = 3.0  # times the bone above it
_SHIN_SHARE = 0.25  # of a shin's length: what it counts for beside a gap in the skin
_SKIN_GAP = 0.25  # in body sizes: a coarse mesh has no vertex between knee and ankle
_TOUCHING = 0.2  # in body sizes: a piece whose skin is farther from the body's is a prop
_FARTHER_OUT = 0.02  # in body sizes for each joint from the hips: a limb hangs from the trunk, if that is as near
_POINTS_COMPARED = 200
ON_BONE = 0.06  # of a bone's length: a twist bone lies this near its line


def attach_loose(skeleton: Skeleton, hips: int, skin: Skin | None) -> tuple[Array, set[int]]:
    """New parents that attach each loose foot or piece to the body, and the helper bones, which are not joints."""
    body, above = skeleton.subtree(hips), skeleton.lineage(hips)
    joint_skins = skin.by_owner(len(skeleton)) if skin else []
    parents, helpers, feet = skeleton.parents.copy(), set(), []
    ends = [joint for joint in body if not skeleton.children[joint] and len(skeleton.lineage(joint)) > len(above) + 1]
    low, high = skeleton.heads[:, 2].min(), skeleton.heads[body, 2].max()
    pending = [joint for joint, parent in enumerate(parents) if joint not in above and parent in (-1, *above[:-1])]
    for joint in pending:
        gaps = length(skeleton.heads[body] - skeleton.heads[joint]) / skeleton.size
        hosts = [body[index] for index in np.argsort(gaps) if gaps[index] < SITS_ON]
        markers = [host for host in hosts if host in ends and _is_marker(skeleton, joint_skins, host)]
        is_bare = bool(joint_skins) and not any(len(joint_skins[below]) for below in skeleton.subtree(joint))
        if markers and not is_bare and (joint_skins or len(hosts) == len(markers)):
            parents[joint] = skeleton.parents[markers[0]]
            ends.remove(markers[0])
        elif hosts and (is_bare or not joint_skins):
            helpers.add(joint)
        elif hosts:
            parents[joint] = hosts[0]
        elif (
            is_bare
            or (skeleton.children[joint] and joint_skins and not len(joint_skins[joint]))
            or _holds_helpers(skeleton, joint, body)
        ):
            pending += skeleton.children[joint]
        elif skeleton.heads[skeleton.subtree(joint), 2].min() < low + _FOOT_HEIGHT * (high - low):
            feet.append(joint)
    for foot, shin in _shins_for(skeleton, joint_skins, feet, ends, body).items():
        parents[foot] = _above_twists(skeleton, shin, foot)
    left_over = [joint for joint in pending if parents[joint] == skeleton.parents[joint] and joint not in helpers]
    pieces = [joint for joint in left_over if not any(below in pending for below in skeleton.children[joint])]
    for piece, host in _hosts_for(skeleton, joint_skins, pieces, hips).items():
        parents[piece] = host
    for joint in reversed(pending):
        # A bone with no skin that holds only helpers is a helper too.
        held = set(np.flatnonzero(parents == joint).tolist())
        if (
            held
            and held <= helpers
            and parents[joint] == skeleton.parents[joint]
            and not (joint_skins and len(joint_skins[joint]))
        ):
            helpers.add(joint)
    return parents, helpers


def _hosts_for(skeleton: Skeleton, joint_skins: list[Array], pieces: list[int], hips: int) -> dict[int, int]:
    """For each loose head, tail or limb, the joint that it touches. The nearest joins first, and may carry others."""
    bones = np.linspace(skeleton.heads, _bone_ends(skeleton), 5, axis=1)
    matter = joint_skins or list(bones)
    # With no skin to go by, a bone or two is a prop or a helper.
    pieces = [
        piece for piece in pieces if (len(joint_skins[piece]) if joint_skins else len(skeleton.subtree(piece)) > 2)
    ]
    depths = {joint: len(skeleton.between(hips, joint)) for joint in skeleton.subtree(hips)}
    costs: dict[tuple[int, int], float] = {}
    hosts: dict[int, int] = {}
    newcomers = list(depths)
    while pieces:
        for piece, host in product(pieces, newcomers):
            if _skin_gap(matter[piece], matter[host]) < _TOUCHING * skeleton.size:
                # By the bones, which are more nearly symmetric than a skin's weights.
                apart = length(bones[host] - skeleton.heads[piece]).min() / skeleton.size
                costs[piece, host] = float(apart) + _FARTHER_OUT * depths[host]
        if not (open_pairs := [pair for pair in costs if pair[0] in pieces]):
            break
        piece, host = min(open_pairs, key=costs.__getitem__)
        hosts[piece], newcomers = host, skeleton.subtree(piece)
        depths |= {joint: depths[host] + 1 + len(skeleton.between(piece, joint)) for joint in newcomers}
        pieces.remove(piece)
    return hosts


def _bone_ends(skeleton: Skeleton) -> Array:
    return np.array([skeleton.heads[below or [joint]].mean(axis=0) for joint, below in enumerate(skeleton.children)])


def _above_twists(skeleton: Skeleton, end: int, foot: int) -> int:
    """The shin that `foot` should hang from: `end`, or the bone above it if the limb ends in twist bones."""
    line, heads = skeleton.lineage(end), skeleton.heads
    for index in reversed(range(1, len(line))):
        shin, ways = heads[foot] - heads[line[index - 1]], heads[line[index:]] - heads[line[index - 1]]
        if length(cross(ways, shin)).max() > ON_BONE * (shin @ shin):
            break
        is_first = sounds_secondary(skeleton.names[line[index]]) and not sounds_secondary(
            skeleton.names[line[index - 1]]
        )
        if is_first or length(ways[0]) < ON_BONE * length(shin):
            return line[index - 1]
    return end


def _skin_gap(first: Array, second: Array) -> float:
    first, second = (points[:: 1 + len(points) // _POINTS_COMPARED] for points in (first, second))
    return float(length(first[:, None] - second).min(initial=np.inf))


def _is_marker(skeleton: Skeleton, joint_skins: list[Array], leaf: int) -> bool:
    return not len(joint_skins[leaf]) if joint_skins else is_end_marker(skeleton.names[leaf])


def _holds_helpers(skeleton: Skeleton, joint: int, body: list[int]) -> bool:
    gaps = length(skeleton.heads[skeleton.children[joint], None] - skeleton.heads[body])
    return bool((gaps < SITS_ON * skeleton.size).any())


def _shins_for(
    skeleton: Skeleton, joint_skins: list[Array], feet: list[int], ends: list[int], body: list[int]
) -> dict[int, int]:
    """Match each of the loose `feet` to the shin that it belongs on, as {foot: shin}. A foot may get none.

    The shins are among `ends`, the last joints of the `body`'s chains. `joint_skins` has each joint's skin points, and
    is empty for a rig with no mesh. The nearest pairs are taken first, and two feet then swap if that fits better.
    """
    gaps_to_body = {
        foot: min(_skin_gap(joint_skins[foot], joint_skins[joint]) for joint in body) for foot in feet if joint_skins
    }

    def cost(foot: int, end: int) -> float:
        """A length, and infinite if the foot cannot belong there. The head of `end` would be the knee."""
        knee = skeleton.heads[end]
        shin_length = float(length(skeleton.heads[foot] - knee))
        if shin_length > _LONGEST_SHIN * length(knee - skeleton.heads[skeleton.parents[end]]):
            return np.inf
        if not joint_skins:  # then a foot lies below its knee, and a root or a pole does not
            return shin_length if skeleton.heads[foot, 2] < knee[2] and shin_length < skeleton.size / 2 else np.inf
        # The shin's skin must be about as near to the foot's as any other skin of the body is.
        skin_gap, allowance = _skin_gap(joint_skins[foot], joint_skins[end]), _SHIN_SHARE * shin_length
        is_near = skin_gap < min(_SKIN_GAP * skeleton.size, gaps_to_body[foot] + allowance)
        return skin_gap + allowance if is_near else np.inf

    costs = {(foot, end): cost(foot, end) for foot in feet for end in ends}
    shins: dict[int, int] = {}
    for foot, end in sorted(costs, key=costs.__getitem__):
        if np.isfinite(costs[foot, end]) and foot not in shins and end not in shins.values():
            shins[foot] = end
    for first, second in combinations(list(shins), 2):
        kept, swapped = (
            costs[first, shins[a]] ** 2 + costs[second, shins[b]] ** 2 for a, b in ((first, second), (second, first))
        )
        if swapped < kept:
            shins[first], shins[second] = shins[second], shins[first]
    # With no skin to confirm it, a single match is more likely a helper bone than a foot.
    return shins if joint_skins or len(shins) > 1 else {}
