"""A target's set-up, stored on its object, and the scene's pointer to the target being worked on."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ._shared import changed, keeping, saved, setting
from .clips import M2M_Clip, M2M_Defaults
from .delivery import M2M_Delivery
from .directing import M2M_Contact, M2M_Pin, M2M_Range
from .pairing import M2M_Example, M2M_Pair
from .solving import SolverSettings


def _is_armature(self: bpy.types.PropertyGroup, candidate: bpy.types.Object) -> bool:
    return bool(candidate.type == "ARMATURE")


def _source_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import showing, switching

    switching.source_chosen(self.id_data, context.scene)
    showing.follow_choice(self.id_data, context.scene)
    changed(self, context)


def _action_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import showing, switching

    switching.action_chosen(self.id_data, context.scene)
    showing.follow_choice(self.id_data, context.scene)
    changed(self, context)


def _clip_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import showing

    showing.row_chosen(self.id_data, context.scene)


def _speed_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import retiming, showing

    retiming.follow_speed(self.id_data, context.scene)
    showing.follow_speed(self.id_data, context.scene)
    changed(self, context)


def _pose_field(name: str, label: str, description: str) -> object:
    return saved(PointerProperty, label, description, type=bpy.types.Action, update=keeping(name, changed))


def _corrections_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import switching

    switching.corrections_chosen(self.id_data)
    changed(self, context)


def _follow_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.viewport import following

    following.start(context)


def _side_by_side_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.viewport import following

    if self.side_by_side:
        following.frame_rigs(context)


class M2M_Setup(SolverSettings, bpy.types.PropertyGroup):
    format_version: saved(IntProperty, "Format Version", "The layout of this set-up", default=1)
    has_clip_list: saved(BoolProperty, "Has Clip List", "Off in a set-up that was saved before there were clips")
    seniority: saved(IntProperty, "Seniority", "Of two rigs that list one result, it belongs to the lower number")
    clips: saved(CollectionProperty, "Clips", "The character's clips, each with a set-up of its own", type=M2M_Clip)
    active_clip: saved(
        IntProperty, "Clip", "Click a clip to play and direct it", default=-1, min=-1, update=_clip_changed
    )
    defaults: saved(PointerProperty, "Defaults", "What a new clip starts from", type=M2M_Defaults)

    source: saved(
        PointerProperty,
        "Source",
        "The armature whose motion is transferred",
        type=bpy.types.Object,
        poll=lambda self, rig: rig.type == "ARMATURE" and rig != self.id_data,
        update=keeping("source", _source_changed),
    )
    source_action: saved(
        PointerProperty,
        "Action",
        "The action to transfer. Each has a clip of its own. Empty uses whatever the source plays",
        type=bpy.types.Action,
        update=keeping("source_action", _action_changed),
    )
    source_fps: setting(
        FloatProperty, "Frame Rate", "The rate the source's motion was made for. 0 uses the scene's", min=0, max=1000
    )
    speed: saved(
        FloatProperty,
        "Speed",
        "Play the clip faster or slower. Its direction stays on the same moments",
        default=1.0,
        min=0.1,
        max=10.0,
        soft_min=0.25,
        soft_max=4.0,
        update=_speed_changed,
    )
    directed_speed: saved(FloatProperty, "Directed Speed", "The Speed that the direction's frames are for", default=1.0)
    start_pose: _pose_field("start_pose", "Start Pose", "The clip leaves this action's first pose, such as the idle's")
    end_pose: _pose_field("end_pose", "End Pose", "The clip ends in this action's first pose, such as the idle's")
    examples: saved(CollectionProperty, "Examples", "Actions that show how the target moves", type=M2M_Example)
    active_example: saved(IntProperty, "Example", "The selected example")
    pairs: saved(CollectionProperty, "Pairs", "Which target bone follows which source bone", type=M2M_Pair)
    active_pair: saved(IntProperty, "Pair", "The selected pair")
    proposed_examples: saved(StringProperty, "Proposed Examples", "Their names as they were proposed, a line each")
    proposed_pairs: saved(IntProperty, "Proposed Pairs", "How many pairs Auto Pair last proposed")

    preview: setting(BoolProperty, "Preview", "Show the result on the target as the scene plays, without keying it")
    live: setting(BoolProperty, "Live Input", "Follow the source as it is posed or streamed, not its keys")
    held_state: saved(StringProperty, "Held State", "The target's own pose, kept while the preview runs")
    held_action: saved(
        PointerProperty, "Held Action", "The target's own action, kept while the preview runs", type=bpy.types.Action
    )

    pins: saved(CollectionProperty, "Pins", "Bones that reach for an object on some frames", type=M2M_Pin)
    active_pin: saved(IntProperty, "Pin", "The selected pin")
    ranges: saved(CollectionProperty, "Ranges", "Frames with their own Follow Source or example", type=M2M_Range)
    active_range: saved(IntProperty, "Range", "The selected range")
    contacts: saved(CollectionProperty, "Contacts", "Frames on which a foot is planted or let go", type=M2M_Contact)
    active_contact: saved(IntProperty, "Contact", "The selected contact")
    corrections: saved(
        PointerProperty,
        "Corrections",
        "An action that is added to the result. Bones that you key during the preview go into it",
        type=bpy.types.Action,
        update=keeping("corrections", _corrections_changed),
    )
    ground: saved(
        PointerProperty,
        "Ground",
        "A mesh whose slopes and steps the target walks over. Empty is a level floor",
        type=bpy.types.Object,
        poll=lambda self, item: item.type == "MESH",
        update=keeping("ground", changed),
    )

    delivery: saved(PointerProperty, "Delivery", "Bake, review, batch and export options", type=M2M_Delivery)


class M2M_Scene(bpy.types.PropertyGroup):
    target: saved(
        PointerProperty,
        "Target",
        "The armature that receives the motion",
        type=bpy.types.Object,
        poll=_is_armature,
        update=keeping("target"),
    )
    show_pairs: saved(BoolProperty, "Show Pairs", "Highlight the paired bones in the viewport", default=True)
    show_bands: saved(
        BoolProperty,
        "Timeline Bands",
        "Show the examples, the contacts and the review's findings in the Timeline and Dope Sheet",
        default=True,
    )
    side_by_side: saved(
        BoolProperty,
        "Side by Side",
        "Draw the source next to the target, at the target's size",
        update=_side_by_side_changed,
    )
    follow_view: saved(BoolProperty, "View Follows", "Move the view along with the target", update=_follow_changed)


classes = (M2M_Setup, M2M_Scene)


def register() -> None:
    bpy.types.Object.m2m = saved(PointerProperty, "Motion2Motion", "This armature's set-up", type=M2M_Setup)
    bpy.types.Scene.m2m = saved(PointerProperty, "Motion2Motion", "The target being worked on", type=M2M_Scene)


def unregister() -> None:
    del bpy.types.Scene.m2m
    del bpy.types.Object.m2m
