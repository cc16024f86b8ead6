"""A target's set-up, stored on its object, and the scene's pointer to the target being worked on."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.settings import Settings
from ._shared import LOOP_ITEMS, bone_names, changed, item_setting, keeping, saved, setting
from .delivery import M2M_Delivery
from .directing import M2M_Contact, M2M_Pin, M2M_Range
from .pairing import M2M_Example, M2M_Pair

DEFAULTS = Settings()
FACTOR = {"min": 0.0, "max": 1.0, "subtype": "FACTOR"}
FACING_ITEMS = (
    ("AUTO", "Auto", "Work it out from the rig's left and right bones", 0),
    ("NEG_Y", "-Y", "At rest it faces the world's -Y, as in the front view", 1),
    ("POS_Y", "+Y", "At rest it faces the world's +Y", 2),
    ("NEG_X", "-X", "At rest it faces the world's -X", 3),
    ("POS_X", "+X", "At rest it faces the world's +X", 4),
)


def _is_armature(self: bpy.types.PropertyGroup, candidate: bpy.types.Object) -> bool:
    return bool(candidate.type == "ARMATURE")


def _source_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.setup.changing_source import carry_over

    carry_over(self.id_data, context.scene)
    # A default is not written to the file, and a later version must be able to read this one.
    self.format_version = self.format_version
    changed(self, context)


def _corrections_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.animation.actions import mark_as_corrections

    mark_as_corrections(self.corrections)
    changed(self, context)


def _follow_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.viewport import following

    following.start(context)


def _side_by_side_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.viewport import following

    if self.side_by_side:
        following.frame_rigs(context)


class M2M_Bone(bpy.types.PropertyGroup):
    bone: item_setting(
        StringProperty,
        "Bone",
        "A bone of the target",
        search=lambda self, context, typed: bone_names(self.id_data, typed),
    )


class M2M_Setup(bpy.types.PropertyGroup):
    format_version: saved(IntProperty, "Format Version", "The layout of this set-up", default=1)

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
        "The action to transfer. Empty uses whatever the source plays",
        type=bpy.types.Action,
        update=keeping("source_action", changed),
    )
    source_fps: setting(
        FloatProperty, "Frame Rate", "The rate the source's motion was made for. 0 uses the scene's", min=0, max=1000
    )
    examples: saved(CollectionProperty, "Examples", "Actions that show how the target moves", type=M2M_Example)
    active_example: saved(IntProperty, "Example", "The selected example")
    pairs: saved(CollectionProperty, "Pairs", "Which target bone follows which source bone", type=M2M_Pair)
    active_pair: saved(IntProperty, "Pair", "The selected pair")

    preview: setting(BoolProperty, "Preview", "Show the result on the target as the scene plays, without keying it")
    live: setting(BoolProperty, "Live Input", "Follow the source as it is posed or streamed, not its keys")
    held_state: saved(StringProperty, "Held State", "The target's own pose, kept while the preview runs")
    held_action: saved(
        PointerProperty, "Held Action", "The target's own action, kept while the preview runs", type=bpy.types.Action
    )

    follow: setting(
        FloatProperty,
        "Follow Source",
        "0 uses only poses from the examples. 1 gives the paired bones the source's exact motion",
        default=DEFAULTS.follow,
        **FACTOR,
    )
    variation: setting(FloatProperty, "Variation", "How far the unpaired bones stray from the best match", **FACTOR)
    seed: setting(IntProperty, "Seed", "Each number gives another take when Variation is above 0", min=0)
    loop: setting(EnumProperty, "Loop", "Whether the source is a cycle, to be made seamless", items=LOOP_ITEMS)
    keys_only: setting(
        BoolProperty, "Keyed Frames Only", "Trust the source on its keyed frames, and fill the rest from the examples"
    )

    mirror: setting(BoolProperty, "Mirror", "Exchange the left and the right of the source's motion")
    root_motion: setting(
        EnumProperty,
        "Travel",
        "Where the target's path comes from",
        items=(
            ("SOURCE", "Follow Source", "Take the source's path and turns, at the target's stride", 0),
            ("IN_PLACE", "In Place", "Stay on the spot", 1),
            ("EXAMPLES", "From Examples", "Travel as fast as the matched examples do", 2),
        ),
    )
    root_carrier: setting(
        EnumProperty,
        "Keyed On",
        "What carries the travel",
        items=(
            ("ROOT", "Root Bone", "The bone above the hips, or the hips if there is none", 0),
            ("HIPS", "Hips", "The hips. A root bone stays where it is", 1),
            ("OBJECT", "Object", "The armature object", 2),
        ),
    )
    keep_facing: setting(
        BoolProperty, "Start as Target Faces", "Turn the path to start the way the target faces, not the source"
    )
    plant_feet: setting(BoolProperty, "Plant Feet", "Hold feet still while they touch the floor", default=True)
    feet: saved(CollectionProperty, "Feet", "The target's feet. Empty finds them automatically", type=M2M_Bone)
    excluded: saved(CollectionProperty, "Excluded Bones", "Bones that get no keys", type=M2M_Bone)

    source_facing: setting(EnumProperty, "Source Faces", "The way the source faces at rest", items=FACING_ITEMS)
    target_facing: setting(EnumProperty, "Target Faces", "The way the target faces at rest", items=FACING_ITEMS)
    floor_offset: setting(
        FloatProperty, "Floor Height", "Raise the floor above that of the examples", subtype="DISTANCE"
    )
    stride_scale: setting(
        FloatProperty, "Stride Scale", "Lengthen or shorten the steps and the path", default=1.0, min=0.1, max=4.0
    )
    neutral: setting(
        EnumProperty,
        "Neutral Pose",
        "Which pose of the source stands for the target's usual one",
        items=(
            ("AUTO", "Auto", "True directions for limbs that are built alike, and the average for the others", 0),
            ("DIRECTIONS", "True Directions", "Point each bone where the source's points. Keeps posture", 1),
            ("AVERAGE", "Average", "Transfer departures from the source's average pose. Suits other species", 2),
            ("FRAME", "Frame", "Transfer departures from the source's pose on one frame", 3),
        ),
    )
    neutral_frame: setting(IntProperty, "Neutral Frame", "The frame on which the source stands neutrally", default=1)

    method: setting(
        EnumProperty,
        "Method",
        "The solver to use",
        items=(
            ("FULL", "Match, Follow and Plant", "Match on limb motion, then follow the source and plant the feet", 0),
            ("PAPER", "As Published", "The paper's matching on raw rotations from a noise start, and no more", 1),
        ),
    )
    copy_back: setting(BoolProperty, "Copy Back", "As Published: copy the source's rotations onto the paired bones")
    patch_size: setting(
        IntProperty,
        "Patch Size",
        "How many frames, at 30 a second, are matched at a time. Longer is smoother, shorter is more responsive",
        default=DEFAULTS.patch_size,
        min=3,
        max=61,
    )
    alpha: setting(
        FloatProperty,
        "Alpha",
        "How much a match depends on the paired bones, against keeping the other bones coherent",
        default=DEFAULTS.alpha,
        **FACTOR,
    )
    rounds: setting(IntProperty, "Rounds", "How often to match and blend", default=DEFAULTS.rounds, min=1, max=10)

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


classes = (M2M_Bone, M2M_Setup, M2M_Scene)


def register() -> None:
    bpy.types.Object.m2m = saved(PointerProperty, "Motion2Motion", "This armature's set-up", type=M2M_Setup)
    bpy.types.Scene.m2m = saved(PointerProperty, "Motion2Motion", "The target being worked on", type=M2M_Scene)


def unregister() -> None:
    del bpy.types.Scene.m2m
    del bpy.types.Object.m2m
