"""Presets are pairs files in the user's Blender presets folder."""

from __future__ import annotations

import re
from pathlib import Path

import bpy

from ...core.errors import UserError
from .pairs import save_pairs


def _folder(create: bool = False) -> Path:
    return Path(bpy.utils.user_resource("SCRIPTS", path="presets/motion2motion/pairs", create=create))


def preset_names() -> list[str]:
    return sorted((path.stem for path in _folder().glob("*.json")), key=str.casefold)


def preset_path(name: str) -> Path:
    if not name.strip() or re.search(r'[\\/:*?"<>|\x00-\x1f]', name):
        raise UserError('A preset needs a name, without any of \\ / : * ? " < > |')
    return _folder() / f"{name.strip()}.json"


def save_preset(target: bpy.types.Object, name: str) -> None:
    path = preset_path(name)
    _folder(create=True)
    save_pairs(target, path)


def remove_preset(name: str) -> None:
    try:
        preset_path(name).unlink()
    except OSError as error:
        raise UserError(f'Cannot remove the preset "{name}": {error.strerror}.') from None
