"""What the takes of an FBX file are called. The importer names an action "object|take|layer", cut to fit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import bpy

from ..fbx_records import read_records

_LAYER = re.compile(r"(Base ?(Anim(ation)?)? ?Layer|(Anim)?Layer ?\d*|.*:BaseAnimation)", re.IGNORECASE)
_NUMBER = re.compile(r"\.\d{3}$")
_NEVER_CUT = 56  # bytes: a name's 63, less a number and part of a character


def names_of(
    path: Path, owner: bpy.types.ID, imported: Sequence[bpy.types.Action], taken: set[str]
) -> dict[bpy.types.Action, str]:
    """The actions of a rig or of shape keys, among those `imported`, with their takes' names. `taken` were in use."""
    prefix = f"{owner.name}|".encode()[:_NEVER_CUT]
    names = {action: action.name for action in imported if action.name.encode().startswith(prefix)}
    for action, name in names.items():
        if _NUMBER.sub("", name) in taken:
            names[action] = _NUMBER.sub("", name)
    if any(len(action.name.encode()) >= _NEVER_CUT for action in names):
        whole = (f"{owner.name}|{take}" for take in _takes_in(path))
        for action in sorted(names, key=lambda action: action.session_uid):  # as they were made, in the file's order
            start = _NUMBER.sub("", action.name)
            names[action] = next((name for name in whole if name.startswith(start)), names[action])
    return {action: _take_name(name) for action, name in names.items()}


def names_by_slot(
    owner: bpy.types.ID, imported: Sequence[bpy.types.Action], taken: set[str]
) -> dict[bpy.types.Action, str]:
    """The same from the importer of ASCII files, which makes one action of a take, with a slot for each object."""
    names = {action: action.name for action in imported if owner.id_type[:2] + owner.name in action.slots}
    plain = {
        action: _NUMBER.sub("", name) if _NUMBER.sub("", name) in taken else name for action, name in names.items()
    }
    return {action: _take_name(f"|{name}") for action, name in plain.items()}


def _takes_in(path: Path) -> list[str]:
    """Each "take|layer", or "take" where its layer has the same name."""
    sections = {section.id: section.elems for section in read_records(path)[0].elems}
    stacks, layers = (
        {
            item.props[0]: item.props[1].split(b"\0")[0].decode(errors="replace")
            for item in sections[b"Objects"]
            if item.id == kind
        }
        for kind in (b"AnimationStack", b"AnimationLayer")
    )
    links = [link.props[1:3] for link in sections[b"Connections"] if link.props[1] in layers]
    return [
        "|".join(dict.fromkeys([name, layers[layer]]))
        for stack, name in stacks.items()
        for layer, holder in links
        if holder == stack
    ]


def _take_name(name: str) -> str:
    """Many takes are themselves called "object|name"."""
    parts = name.split("|")[1:] or [name]
    if len(parts) > 1 and _LAYER.fullmatch(parts[-1]):
        parts.pop()
    return parts[-1]
