"""Bone pairs and examples."""

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ._shared import LOOP_ITEMS, bone_names, item_changed, item_setting, keeping, saved
from .solving import EXAGGERATION


class M2M_Pair(bpy.types.PropertyGroup):
    source_bone: item_setting(
        StringProperty,
        "Source Bone",
        "The bone whose motion is read",
        search=lambda self, context, typed: bone_names(self.id_data.m2m.source, typed),
    )
    target_bone: item_setting(
        StringProperty,
        "Target Bone",
        "The bone that follows it",
        search=lambda self, context, typed: bone_names(self.id_data, typed),
    )
    weight: item_setting(
        FloatProperty, "Weight", "This pair's share of Follow Source", default=1.0, min=0.0, max=1.0, subtype="FACTOR"
    )
    rotation_offset: item_setting(
        FloatVectorProperty,
        "Rotation Offset",
        "Turn the target bone by this much on every frame, about its own axes",
        size=3,
        subtype="EULER",
    )
    exaggeration: item_setting(
        FloatProperty, "Exaggeration", "Scale what this part plays. It multiplies the clip's", **EXAGGERATION
    )
    confidence: saved(FloatProperty, "Confidence", "How sure Auto Pair was", min=0.0, max=1.0, subtype="FACTOR")
    reason: saved(StringProperty, "Reason", "Why Auto Pair proposed it")
    proposed_as: saved(StringProperty, "Proposed As", "The two bones and the weight, as Auto Pair proposed them")

    @property
    def is_proposed(self) -> bool:
        """Whether Auto Pair made it. Any edit makes it the user's own."""
        untouched = self.exaggeration == 1 and not any(self.rotation_offset)
        return bool(untouched and self.proposed_as == self._as_written())

    def mark_proposed(self, confidence: float, reason: str) -> None:
        self.confidence, self.reason, self.proposed_as = confidence, reason, self._as_written()

    def _as_written(self) -> str:
        return f"{self.source_bone}\n{self.target_bone}" + f"\n{self.weight:.6f}" * (self.weight != 1)


class M2M_Example(bpy.types.PropertyGroup):
    action: saved(
        PointerProperty,
        "Action",
        "An action that shows how the target moves",
        type=bpy.types.Action,
        update=keeping("action", item_changed),
    )
    fps: item_setting(
        FloatProperty, "Frame Rate", "The rate this action was made for. 0 uses the scene's", min=0.0, max=1000.0
    )
    use_range: item_setting(BoolProperty, "Frame Range", "Use only a part of the action")
    frame_start: item_setting(IntProperty, "Start", "The first frame to use", default=1)
    frame_end: item_setting(IntProperty, "End", "The last frame to use", default=30)
    loop: item_setting(EnumProperty, "Loop", "Whether this example is a cycle", items=LOOP_ITEMS)


classes = (M2M_Pair, M2M_Example)
