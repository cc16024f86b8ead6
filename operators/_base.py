"""What all operators share."""

from __future__ import annotations

import bpy

from ..core.errors import UserError


class ReportingOperator(bpy.types.Operator):
    """Runs `run`, and reports a `UserError` as one sentence."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.run(context)
        except UserError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def target_of(context: bpy.types.Context) -> bpy.types.Object:
    target = context.scene.m2m.target
    if target is None or target.type != "ARMATURE":
        raise UserError("Choose a target armature.")
    return target
