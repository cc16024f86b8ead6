"""What a duplicate of the target shares with it, until one of them would change it for both."""

from __future__ import annotations

import bpy

from ..animation import actions
from . import state as states


def rigs_with_set_ups() -> list[bpy.types.Object]:
    """Originals before their duplicates."""
    rigs = (rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig.users and rig.is_property_set("m2m"))
    return sorted(rigs, key=lambda rig: (rig.m2m.seniority, rig.session_uid))


def note_seniority() -> None:
    """Before a save. A duplicate is the newer data-block only until the file is opened again."""
    for rank, rig in enumerate(rig for rig in rigs_with_set_ups() if rig.m2m.clips and not rig.library):
        if rig.m2m.seniority != rank:
            rig.m2m.seniority = rank


def results_of_elders(target: bpy.types.Object) -> set[bpy.types.Action]:
    """A library override is not junior to the linked rig that it stands for."""
    rigs = [rig for rig in rigs_with_set_ups() if rig == target or not rig.library]
    elders = rigs[: rigs.index(target)] if target in rigs else rigs
    return {row.action for rig in elders for row in rig.m2m.clips if row.action and not row.is_fixed}


def _users_of_corrections() -> list[tuple[bpy.types.Object, bpy.types.PropertyGroup | None, bpy.types.Action]]:
    """Each with its closed row, or None for the open set-up."""
    found = []
    for rig in rigs_with_set_ups():
        found.append((rig, None, rig.m2m.corrections))
        found += [(rig, row, states.stored_value(row, "corrections")) for row in rig.m2m.clips if not row.is_open]
    return [user for user in found if user[2]]


def separate_corrections(target: bpy.types.Object) -> None:
    """Before the open clip's corrections are edited: each other user of them gets a copy, or else this clip does."""
    shared = target.m2m.corrections
    users = [(rig, row) for rig, row, action in _users_of_corrections() if action == shared and not rig.library]
    for rig, row in users[1:]:
        copy = shared.copy()
        copy.name, copy.use_fake_user = f"{rig.name}_Corrections", True
        if row is None:
            with states.writing():
                rig.m2m.corrections = copy
        else:
            states.save(row, states.load(row) | {"corrections": copy})


def mark_corrections(target: bpy.types.Object) -> None:
    """An action of the user's counts as corrections for as long as some clip uses it so."""
    actions.mark_as_chosen_corrections(target.m2m.corrections)
    if chosen := [action for action in bpy.data.actions if actions.is_chosen_corrections(action)]:
        used = {action for _, _, action in _users_of_corrections()}
        for action in (action for action in chosen if action not in used):
            actions.unmark_corrections(action)
