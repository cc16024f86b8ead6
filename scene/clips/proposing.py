"""The pairs and examples of one clip, from the character's: what was chosen stays, and what was proposed is redone."""

from __future__ import annotations

from dataclasses import dataclass

import bpy

from ...core.errors import UserError
from ..setup import pairs
from ..setup.changing_source import has_same_tree
from ..setup.examples import are_as_proposed, propose_examples
from . import rows
from . import state as states
from .rows import Row


@dataclass(frozen=True)
class Proposal:
    carried: bool = False  # the pairs are not for the skeleton that the character's were made for
    added: int = 0  # how many of the last pairs were proposed for this clip
    lost: tuple[str, ...] = ()  # a sentence for each chosen pair that this skeleton has no bone for

    @staticmethod
    def of(row: Row) -> Proposal:
        return Proposal(row.carried, row.added, tuple(row.lost.splitlines()))

    def note_on(self, row: Row) -> None:
        row.carried, row.added, row.lost = self.carried, self.added, "\n".join(self.lost)
        row.needs_proposal, row.paired_source = False, None


def propose_for_open(target: bpy.types.Object, row: Row, scene: bpy.types.Scene) -> None:
    """`target.m2m` holds the row's set-up."""
    try:
        propose(target, row.paired_source, rows.overrides_of(row), scene).note_on(row)
    finally:
        states.save(row, states.read(target))


def propose(
    target: bpy.types.Object, paired_source: bpy.types.Object | None, overrides: set[str], scene: bpy.types.Scene
) -> Proposal:
    """Suit the set-up to its clip. Its pairs were made for `paired_source`."""
    setup = target.m2m
    if "examples" not in overrides and (are_as_proposed(target) or not (setup.examples or setup.pairs)):
        _renew_examples(target)
    return Proposal() if "pairs" in overrides else _suit_pairs(target, paired_source or setup.source, scene)


def _renew_examples(target: bpy.types.Object) -> None:
    """An example that is proposed again keeps its range and rate. A new one takes the rate that they all have."""
    setup = target.m2m
    earlier = {item.get("action"): item for item in states.read(target).get("examples", ())}
    rates = {item.get("fps", 0.0) for item in earlier.values()}
    states.fill(setup.examples, [])
    propose_examples(target)
    shared = {"fps": rates.pop()} if len(rates) == 1 else {}
    states.fill(setup.examples, [earlier.get(new.get("action"), new | shared) for new in _examples(target)])
    asked_for = {row.example for row in setup.ranges} - {None, *(row.action for row in setup.examples)}
    states.fill(setup.examples, _examples(target) + [item for action, item in earlier.items() if action in asked_for])
    setup.active_example = 0


def _examples(target: bpy.types.Object) -> list[states.State]:
    return list(states.read(target).get("examples", ()))


def _suit_pairs(target: bpy.types.Object, paired_source: bpy.types.Object, scene: bpy.types.Scene) -> Proposal:
    setup, delivery = target.m2m, target.m2m.delivery
    source, proposed = pairs.source_of(target), [number for number, row in enumerate(setup.pairs) if row.is_proposed]
    is_carried = bool(setup.pairs) and not has_same_tree(paired_source, source)
    # Once the animator has removed a proposal, the others are their choice too.
    is_automatic = not setup.pairs or bool(proposed and setup.proposed_pairs in (0, len(proposed)))
    one_set_for_all = delivery.is_property_set("add_pairs") and not delivery.add_pairs
    renews = is_automatic and (is_carried or not one_set_for_all or not setup.pairs)
    if renews:
        pairs.remove_items(setup.pairs, proposed)
    before = pairs.pairs_of(target)
    lost = _carry(target, paired_source, scene) if is_carried else []
    carried = is_carried and (renews or pairs.pairs_of(target) != before)
    if renews:
        return Proposal(carried, len(pairs.auto_pair(target, scene, any_clip=one_set_for_all)), tuple(lost))
    if not setup.pairs:
        raise UserError(f'None of the pairs carries over to the skeleton of "{source.name}".')
    added = []
    if delivery.add_pairs:
        body = pairs.target_body(target, scene)
        added = pairs.pairs_to_add(target, body, source, setup.source_action, pairs.pairs_of(target), scene)
    for pair in added:
        row = setup.pairs.add()
        row.source_bone, row.target_bone, row.weight = pair.source, pair.target, pair.weight
    return Proposal(carried, len(added), tuple(lost))


def _carry(target: bpy.types.Object, paired_source: bpy.types.Object, scene: bpy.types.Scene) -> list[str]:
    listed = target.m2m.pairs
    carried, lost = pairs.carry_pairs(paired_source, pairs.pairs_of(target), target.m2m.source, scene)
    found = {pair.target: pair.source for pair in carried}
    pairs.remove_items(listed, [number for number, row in enumerate(listed) if row.target_bone not in found])
    for row in listed:
        row.source_bone = found[row.target_bone]
    return lost
