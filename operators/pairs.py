"""The list of pairs."""

from __future__ import annotations

import bpy

from ..core.errors import UserError
from ..scene.animation.anatomy import doubt_sentence, was_doubted
from ..scene.setup import pair_warnings, pairs
from ._base import ReportingOperator, target_of


class _NeedsSource(ReportingOperator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            pairs.source_of(target_of(context))
        except UserError as error:
            cls.poll_message_set(str(error))
            return False
        return True


class _OnActivePair(ReportingOperator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Select a pair.")
        return target is not None and 0 <= target.m2m.active_pair < len(target.m2m.pairs)


def _active_bones(target: bpy.types.Object) -> tuple[str, str]:
    row = target.m2m.pairs[target.m2m.active_pair]
    return row.source_bone, row.target_bone


class M2M_OT_auto_pair(_NeedsSource):
    """Propose pairs from the rigs' names, build and motion. Pairs that you made or edited are kept"""

    bl_idname = "m2m.auto_pair"
    bl_label = "Auto Pair"
    bl_options = {"UNDO"}  # a redo panel would cover the hints of picking

    any_clip: bpy.props.BoolProperty(
        name="For Any Clip",
        description="Pair every limb that both rigs have, as a batch needs, and not only those that this clip uses",
        options={"SKIP_SAVE"},
    )

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        count = len(pairs.auto_pair(target, context.scene, self.any_clip))
        kept = len(target.m2m.pairs) - count
        for role, rig in (("target", target), ("source", target.m2m.source)):
            if was_doubted(rig) and (doubt := pairs.body_of(target, rig, context.scene).doubt):
                self.warn(doubt_sentence(role, doubt))
        self.report({"INFO"}, f"Proposed {count} pair{'s' * (count != 1)}" + f" and kept your {kept}" * bool(kept))


class M2M_OT_add_pair(ReportingOperator):
    """Add a row, and choose its bones by name"""

    bl_idname = "m2m.add_pair"
    bl_label = "Add Pair"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        setup = target_of(context).m2m
        setup.pairs.add().source_bone = ""  # setting a field gives the row the name that an override needs
        setup.active_pair = len(setup.pairs) - 1


class M2M_OT_remove_pair(_OnActivePair):
    """Remove the selected pair"""

    bl_idname = "m2m.remove_pair"
    bl_label = "Remove Pair"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        pairs.remove_rows(target, [target.m2m.active_pair])


class M2M_OT_clear_pairs(_OnActivePair):
    """Remove every pair"""

    bl_idname = "m2m.clear_pairs"
    bl_label = "Remove All Pairs"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        pairs.remove_rows(target, range(len(target.m2m.pairs)))


class M2M_OT_mirror_pairs(_OnActivePair):
    """Pair the same bones on the other side"""

    bl_idname = "m2m.mirror_pairs"
    bl_label = "Mirror"

    every: bpy.props.BoolProperty(name="Every Pair", description="Not only the selected one", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        chosen = [(p.source, p.target) for p in pairs.pairs_of(target)] if self.every else [_active_bones(target)]
        if not (mirrored := pair_warnings.mirrored(target, chosen)):
            raise UserError("There is nothing left to pair on the other side.")
        pairs.add_pairs(target, mirrored)


class M2M_OT_pair_limb(_OnActivePair):
    """Pair the two limbs that the selected pair is on, from base to tip"""

    bl_idname = "m2m.pair_limb"
    bl_label = "Pair Whole Limb"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        if fault := pair_warnings.missing_bone(target, *_active_bones(target)):
            raise UserError(fault)
        pairs.add_pairs(target, pair_warnings.whole_limb(target, *_active_bones(target)))


classes = (
    M2M_OT_auto_pair,
    M2M_OT_add_pair,
    M2M_OT_remove_pair,
    M2M_OT_clear_pairs,
    M2M_OT_mirror_pairs,
    M2M_OT_pair_limb,
)
