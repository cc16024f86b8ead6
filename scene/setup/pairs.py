"""A target's list of pairs: editing it, filling it automatically, and its files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.pairing import auto, formats
from ...core.pairing.formats import NamedPair
from ...core.pairing.resolve import resolve
from .. import preview
from ..animation.anatomy import corrections_of, glimpses, paired_by_hand, read_activity, read_target_body
from ..animation.armatures import nearest_joint, read_rig
from ..animation.remembering import readings_of
from ..files.paths import atomic
from ..transfer.inputs import pairs_of
from .changing_source import counterparts, left_unpaired

MAX_FILE_BYTES = 8_000_000  # a map of a thousand bones, with two matrices each, is about one megabyte
_EXAMPLES_LOOKED_AT = 3
_FIELDS_NAMED = 8  # KeeMap has some thirty


def source_of(target: bpy.types.Object) -> bpy.types.Object:
    source = target.m2m.source
    if source is None or source.type != "ARMATURE":
        raise UserError("Choose a source armature.")
    return source


def set_pairs(target: bpy.types.Object, pairs: Iterable[NamedPair]) -> None:
    """Replace the list."""
    target.m2m.pairs.clear()
    for pair in pairs:
        row = target.m2m.pairs.add()
        row.source_bone, row.target_bone = pair.source, pair.target
        row.weight, row.rotation_offset, row.exaggeration = pair.weight, pair.offset, pair.exaggeration
    target.m2m.active_pair = 0
    preview.refresh(target)


def add_pairs(target: bpy.types.Object, new: Iterable[tuple[str, str]]) -> list[int]:
    """Pair these bones, and return their rows. A target bone that has a row already gets its new source there."""
    setup, rows = target.m2m, []
    for source_bone, target_bone in new:
        existing = rows_with(target, target_bone, is_source=False)
        rows.append(existing[0] if existing else len(setup.pairs))
        row = setup.pairs[rows[-1]] if existing else setup.pairs.add()
        row.source_bone, row.target_bone, row.proposed_as = source_bone, target_bone, ""
        setup.active_pair = rows[-1]
    preview.refresh(target)
    return rows


def rows_with(target: bpy.types.Object, bone: str, is_source: bool) -> list[int]:
    names = [row.source_bone if is_source else row.target_bone for row in target.m2m.pairs]
    return [number for number, name in enumerate(names) if name == bone]


def remove_rows(target: bpy.types.Object, rows: Iterable[int]) -> None:
    setup = target.m2m
    remove_items(setup.pairs, rows)
    setup.active_pair = max(0, min(setup.active_pair, len(setup.pairs) - 1))
    preview.refresh(target)


def remove_items(items: bpy.types.bpy_prop_collection, rows: Iterable[int]) -> None:
    try:
        for row in sorted(rows, reverse=True):
            items.remove(row)
    except TypeError:
        raise UserError("That row comes from a linked file, and can only be removed there.") from None


def auto_pair(
    target: bpy.types.Object, scene: bpy.types.Scene, any_clip: bool = False
) -> list[bpy.types.PropertyGroup]:
    """Replace the last proposals with new ones, and return their rows. The user's own pairs stay.

    With `any_clip`, as for a batch, the choice does not depend on what the source plays now.
    """
    setup, source = target.m2m, source_of(target)
    activity, anatomy = (
        read_activity(source, setup.source_action, scene, setup.source_facing),
        target_body(target, scene),
    )
    by_hand = [pair for pair, row in zip(pairs_of(target), setup.pairs, strict=True) if not row.is_proposed]
    kept = _joints_of(by_hand, source, target)
    proposals = _not_excluded(auto.propose(activity, anatomy, kept, any_clip), target, anatomy)
    if not proposals and not kept:
        raise UserError(
            f'Auto Pair found nothing that moves on "{source.name}" and fits "{target.name}", '
            "so choose another source action or pick pairs by hand."
        )
    remove_items(setup.pairs, [number for number, row in enumerate(setup.pairs) if row.is_proposed])
    first = len(setup.pairs)
    for proposal in proposals:
        row = setup.pairs.add()
        row.source_bone, row.target_bone = (
            activity.anatomy.skeleton.names[proposal.source],
            anatomy.skeleton.names[proposal.target],
        )
        row.weight = proposal.weight
        row.mark_proposed(proposal.confidence, proposal.reason)
    setup.proposed_pairs = len(proposals)
    setup.active_pair = min(first, len(setup.pairs) - 1)
    preview.refresh(target)
    return list(setup.pairs)[first:]


def pairs_to_add(
    target: bpy.types.Object,
    anatomy: Anatomy,
    source: bpy.types.Object,
    action: bpy.types.Action,
    pairs: Iterable[NamedPair],
    scene: bpy.types.Scene,
) -> list[NamedPair]:
    """What Auto Pair proposes for this clip, on the parts that `pairs` leave alone. `anatomy` is `target_body`."""
    activity = read_activity(source, action, scene, target.m2m.source_facing)
    proposals = _not_excluded(
        auto.for_free_parts(activity, anatomy, _joints_of(pairs, source, target)), target, anatomy
    )
    sources, targets = activity.anatomy.skeleton.names, anatomy.skeleton.names
    return [NamedPair(sources[each.source], targets[each.target], each.weight) for each in proposals]


def _joints_of(pairs: Iterable[NamedPair], source: bpy.types.Object, target: bpy.types.Object) -> list[tuple[int, int]]:
    source_rig, target_rig = read_rig(source), read_rig(target)
    return [
        (nearest_joint(source_rig, pair.source), nearest_joint(target_rig, pair.target))
        for pair in pairs
        if pair.source in source.data.bones and pair.target in target.data.bones
    ]


def _not_excluded(proposals: list[auto.Proposal], target: bpy.types.Object, body: Anatomy) -> list[auto.Proposal]:
    excluded = {item.bone for item in target.m2m.excluded}
    return [proposal for proposal in proposals if body.skeleton.names[proposal.target] not in excluded]


def target_body(target: bpy.types.Object, scene: bpy.types.Scene) -> Anatomy:
    examples = [example.action for example in target.m2m.examples if example.action][:_EXAMPLES_LOOKED_AT]
    arrays, setup = read_rig(target), target.m2m
    paired, feet = paired_by_hand(target, arrays), [row.bone for row in setup.feet]
    return readings_of(target).keep(
        "glimpsed body",
        (
            arrays,
            [action.session_uid for action in examples],
            paired,
            setup.target_facing,
            feet,
            corrections_of(target),
        ),
        lambda: read_target_body(target, arrays, glimpses(target, examples, scene), paired=paired),
    )


def body_of(target: bpy.types.Object, rig: bpy.types.Object, scene: bpy.types.Scene) -> Anatomy:
    """The target's or its source's."""
    if rig == target:
        return target_body(target, scene)
    return read_activity(rig, target.m2m.source_action, scene, target.m2m.source_facing).anatomy


def carry_pairs(
    old_source: bpy.types.Object, pairs: Iterable[NamedPair], new_source: bpy.types.Object, scene: bpy.types.Scene
) -> tuple[list[NamedPair], list[str]]:
    """The same pairs read from another skeleton, and a sentence for each that it has no bone for.

    Bones are matched by their job: `LeftShoulder` is a collar bone in one capture and an upper arm in the next.
    """
    pairs = [pair for pair in pairs if pair.source and pair.target]
    found = counterparts(old_source, [pair.source for pair in pairs], new_source, scene)
    carried = [replace(pair, source=found[pair.source]) for pair in pairs if pair.source in found]
    return carried, [left_unpaired(new_source, pair.source, pair.target) for pair in pairs if pair.source not in found]


def load_pairs(target: bpy.types.Object, path: str | Path) -> list[str]:
    """Replace the pairs with a file's. Returns a sentence for each thing left out."""
    path = Path(path)
    sources, targets = ([bone.name for bone in rig.data.bones] for rig in (source_of(target), target))
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
        bone_map = formats.read(path.read_text(encoding="utf-8-sig"))
    except UserError as error:
        raise UserError(f'Cannot read the pairs in "{path.name}": {error}') from None
    except UnicodeDecodeError:
        raise UserError(f'Cannot read the pairs in "{path.name}": it is not UTF-8 text.') from None
    except OSError as error:
        raise UserError(f'Cannot read the pairs in "{path}": {error.strerror}.') from None
    pairs, notes = resolve(bone_map, sources, targets)
    if not pairs:
        if resolve(bone_map, targets, sources)[0]:
            raise UserError(f'The pairs in "{path.name}" have source and target the other way round.')
        if notes:
            raise UserError(f'No pair in "{path.name}" fits these rigs. {notes[0]}')
        raise UserError(f'There are no pairs in "{path.name}".')
    set_pairs(target, pairs)
    if bone_map.synonyms and (proposed := auto_pair(target, bpy.context.scene)):
        notes.append(f"A Rokoko file holds only corrections, so Auto Pair proposed the other {len(proposed)} pairs.")
    if fields := bone_map.left_out:
        more = f" and {len(fields) - _FIELDS_NAMED} more" if len(fields) > _FIELDS_NAMED else ""
        notes.append(f"Not imported: {', '.join(fields[:_FIELDS_NAMED])}{more}.")
    return notes


def save_pairs(target: bpy.types.Object, path: str | Path) -> None:
    source = target.m2m.source
    pairs = [pair for pair in pairs_of(target) if pair.source or pair.target]
    with atomic(Path(path)) as draft:
        draft.write_text(formats.write(pairs, source.name if source else "", target.name), encoding="utf-8")
