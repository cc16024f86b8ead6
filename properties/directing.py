"""What the animator asks for on some frames: pins, ranges and contacts."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ._shared import bone_names, item_changed, item_setting, keeping, saved
from .solving import GAIT_ITEMS


def _target_bone(description: str) -> object:
    return item_setting(
        StringProperty, "Bone", description, search=lambda self, context, typed: bone_names(self.id_data, typed)
    )


def _follow_set(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    self.use_follow = True


class _Span:
    frame_start: item_setting(IntProperty, "Start", "The first frame", default=1)
    frame_end: item_setting(IntProperty, "End", "The last frame", default=250)


class M2M_Pin(_Span, bpy.types.PropertyGroup):
    bone: _target_bone("The bone whose head goes to the object")
    object: saved(
        PointerProperty,
        "Object",
        "What the bone reaches for. It may be animated",
        type=bpy.types.Object,
        poll=lambda self, item: item != self.id_data,
        update=keeping("object", item_changed),
    )
    look_at: item_setting(BoolProperty, "Look At", "Turn the bone to face the object, and do not move it there")
    ease: item_setting(
        IntProperty,
        "Ease",
        "The frames that it takes to get there before the start, and to let go after the end",
        default=8,
        min=0,
        soft_max=60,
    )


class M2M_Range(_Span, bpy.types.PropertyGroup):
    use_follow: item_setting(BoolProperty, "Own Follow Source", "Give these frames a Follow Source of their own")
    follow: saved(
        FloatProperty,
        "Follow Source",
        "Follow Source on these frames",
        default=1.0,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        update=_follow_set,
    )
    example: saved(
        PointerProperty,
        "Example",
        "The example to use on these frames. Empty takes the best match",
        type=bpy.types.Action,
        poll=lambda self, action: any(row.action == action for row in self.id_data.m2m.examples),
        update=keeping("example", item_changed),
    )
    gait: item_setting(
        EnumProperty,
        "Gait",
        "Whose steps the target takes on these frames",
        items=(("CLIP", "As the Clip", "Use the clip's Gait", 3), *GAIT_ITEMS),
        default="CLIP",
    )


class M2M_Contact(_Span, bpy.types.PropertyGroup):
    bone: _target_bone("Any bone of the leg")
    is_down: item_setting(
        BoolProperty, "Planted", "Hold the foot on the ground on these frames. Off lets it go", default=True
    )


classes = (M2M_Pin, M2M_Range, M2M_Contact)
