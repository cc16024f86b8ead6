"""The live preview."""

import bpy


def refresh(target: bpy.types.Object) -> None:
    """Bring the target's preview in line with its set-up."""
