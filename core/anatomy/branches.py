"""The chains that leave the midline, in mirrored pairs. Each pair may be legs, arms, wings, or none of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..rig.roles import ARM, LEG
from ..rig.sides import mirror_name
from .figure import Figure

_UNSHARED = 0.55  # of a chain's length: one that shares more of it with another is a toe or a finger
_SHORTEST = 0.04  # in body sizes
_SAME_PLACE, _FARTHEST = 0.01, 0.2  # in body sizes: twin joints along their chains, and twins' mirrored bases
_UNLIKE = 0.8  # two chains that differ by more are no pair

Chain = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Branch:
    """A chain and its twin, if it has one. Each measure is their mean, with both mirrored to the left."""

    figure: Figure
    chains: tuple[Chain, ...]

    @cached_property
    def joints(self) -> list[int]:
        return [joint for chain in self.chains for joint in chain]

    @cached_property
    def holder(self) -> int:
        """The joint on the midline that it hangs from."""
        return int(self.figure.skeleton.parents[self.chains[0][0]])

    def _mean(self, joints: Sequence[int], end: int) -> list[float]:
        """Of the head (0) or tail (1) of one joint for each chain, as `Figure.located`, mirrored to the left."""
        across, ahead, high = zip(*(self.figure.ends[joint, end].tolist() for joint in joints), strict=True)
        return [sum(values) / len(joints) for values in (map(abs, across), ahead, high)]

    @cached_property
    def base(self) -> list[float]:
        """Where it leaves the trunk. A first bone may only lead there from the spine."""
        heads, across = self.figure.skeleton.heads, self.figure.from_midline
        bases = []
        for first, second in ((chain[0], chain[:2][-1]) for chain in self.chains):
            is_girdle = (
                across[first] < 0.5 * across[second] and math.dist(heads[first], heads[second]) < 0.3 * self.reach
            )
            bases.append(second if is_girdle else first)
        return self._mean(bases, 0)

    @cached_property
    def tip(self) -> list[float]:
        return self._mean([chain[-1] for chain in self.chains], 1)

    @cached_property
    def reach(self) -> float:
        return max(
            sum(_length(self.figure, chain) for chain in self.chains) / len(self.chains), 1e-6 * self.figure.size
        )

    @cached_property
    def extent(self) -> float:
        """Its bounding box's diagonal, in body sizes.

        A chain that winds round a face has much reach but little extent.
        """
        ends, chain = self.figure.ends, self.chains[0]
        points = [*ends[list(chain), 0].tolist(), ends[chain[-1], 1].tolist()]
        return math.hypot(*(max(axis) - min(axis) for axis in zip(*points, strict=True))) / self.figure.size

    @cached_property
    def low(self) -> float:
        """The height of the lowest point of its outer half."""
        return float(min(self.figure.boxes[chain[len(chain) // 2 :], 0, 2].min() for chain in self.chains))

    @cached_property
    def drop(self) -> float:
        """From its highest joint to `low`."""
        return max(float(self.figure.skeleton.heads[self.joints, 2].max()) - self.low, 1e-3 * self.reach)

    @cached_property
    def marked(self) -> str:
        return self.figure.marked(self.joints)


def _length(figure: Figure, chain: Sequence[int]) -> float:
    return float(figure.distances_along(tuple(chain))[-1])


def _merit(figure: Figure, chain: Chain) -> float:
    """A score for a path being the limb at a fork. Limbs have few, long bones, and hair and cloth many short ones."""
    is_named = figure.named(chain, LEG[:3]) or figure.named(chain, ARM[1:])
    hint = 0.3 if figure.chain_kinds[chain[-1]] == "trim" else 3 if is_named else 1
    return _length(figure, chain) / (1 + 0.1 * len(chain)) * hint * (10 if figure.marked(chain) else 1)


def _chains(figure: Figure) -> list[Chain]:
    """Each side chain that could be a limb, from where it leaves the midline."""
    skeleton, members = figure.skeleton, set(figure.members)
    ends = [j for j in figure.members if figure.sides[j] and not members.intersection(skeleton.children[j])]
    paths = [tuple(joint for joint in skeleton.lineage(end) if figure.sides[joint]) for end in ends]
    chains: list[Chain] = []
    taken: set[int] = set()
    for path in sorted(paths, key=lambda path: -_merit(figure, path)):
        rest = [joint for joint in path if joint not in taken]
        is_long = _length(figure, rest) > max(_UNSHARED * _length(figure, path), _SHORTEST * figure.size)
        if (is_long and len(rest) >= min(2, len(path))) or figure.marked(rest):
            chains.append(path)
            taken.update(path)
    feet = [foot for foot in figure.overrides.feet if foot not in taken and figure.hips in skeleton.lineage(foot)[:-1]]
    return chains + [tuple(skeleton.between(figure.hips, foot)[1:][-3:]) for foot in dict.fromkeys(feet)]


def _unlikeness(first: Branch, second: Branch) -> float:
    """The cost of pairing two chains as twins. A stance may be asymmetric, so their tips count for little."""
    figure, names = first.figure, first.figure.skeleton.names
    if first.marked != second.marked and (figure.overrides.feet or (first.marked and second.marked)):
        return np.inf
    bases, tips = math.dist(first.base, second.base) / figure.size, math.dist(first.tip, second.tip) / figure.size
    build = abs(math.log(first.reach / second.reach)) + 0.05 * abs(len(first.joints) - len(second.joints))
    is_named = any(mirror_name(names[a]) == names[b] for a, b in zip(first.joints, second.joints, strict=False))
    return float(2 * bases + 0.4 * tips + build + 0.2 * (first.holder != second.holder) - 0.3 * is_named)


def _alike_parts(first: Branch, second: Branch) -> tuple[Branch, Branch]:
    """Both chains without the end that only one has, such as a sword."""
    figure, chains = first.figure, first.chains + second.chains
    along = [figure.distances_along(chain)[: min(map(len, chains))] for chain in chains]
    count = int(np.cumprod(np.abs(along[0] - along[1]) < _SAME_PLACE * figure.size).sum())
    if count < 3 or count == max(map(len, chains)) or figure.marked(chains[0][count:] + chains[1][count:]):
        return first, second
    return Branch(figure, (chains[0][:count],)), Branch(figure, (chains[1][:count],))


def branches_of(figure: Figure) -> list[Branch]:
    """The longest come first."""
    singles = [Branch(figure, (chain,)) for chain in _chains(figure)]
    lefts, rights = ([one for one in singles if figure.sides[one.joints[-1]] == side] for side in (1, -1))
    offers = []
    for left, right in product(lefts, rights):
        if math.dist(left.base, right.base) < _FARTHEST * figure.size:
            whole, cut = (left, right), _alike_parts(left, right)
            offers += [(_unlikeness(*whole), whole, whole), (_unlikeness(*cut) + _UNLIKE / 3, whole, cut)]
    branches = []
    for cost, whole, (left, right) in sorted(offers, key=lambda offer: offer[0]):
        if cost < _UNLIKE and all(one in singles for one in whole):
            branches.append(Branch(figure, left.chains + right.chains))
            singles = [one for one in singles if one not in whole]
    return sorted(branches + singles, key=lambda branch: -branch.reach)
