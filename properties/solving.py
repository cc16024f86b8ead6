"""The settings that the solver reads."""

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..core.settings import Settings
from ._shared import LOOP_ITEMS, bone_names, item_setting, saved, setting

DEFAULTS = Settings()
FACTOR = {"min": 0.0, "max": 1.0, "subtype": "FACTOR"}
FACING_ITEMS = (
    ("AUTO", "Auto", "Work it out from the rig's left and right bones", 0),
    ("NEG_Y", "-Y", "At rest it faces the world's -Y, as in the front view", 1),
    ("POS_Y", "+Y", "At rest it faces the world's +Y", 2),
    ("NEG_X", "-X", "At rest it faces the world's -X", 3),
    ("POS_X", "+X", "At rest it faces the world's +X", 4),
)
GAIT_ITEMS = (
    ("AUTO", "Auto", "The source's steps while the target would walk that way at that speed, and otherwise its own", 0),
    ("SOURCE", "Source's", "Take the source's steps, one for one", 1),
    ("OWN", "Target's", "Take the gait that the target has for the speed, from an example if one fits", 2),
)
EXAGGERATION = {"default": 1.0, "min": 0.5, "max": 2.0}


class M2M_Bone(bpy.types.PropertyGroup):
    bone: item_setting(
        StringProperty,
        "Bone",
        "A bone of the target",
        search=lambda self, context, typed: bone_names(self.id_data, typed),
    )


class SolverSettings:
    follow: setting(
        FloatProperty,
        "Follow Source",
        "0 uses only poses from the examples. 1 gives the paired bones the source's exact motion",
        default=DEFAULTS.follow,
        **FACTOR,
    )
    gait: setting(EnumProperty, "Gait", "Whose steps the target takes", items=GAIT_ITEMS)
    exaggeration: setting(
        FloatProperty, "Exaggeration", "Scale blows, gestures and the sway of the trunk", **EXAGGERATION
    )
    follow_through: setting(
        FloatProperty,
        "Follow-Through",
        "How far tails, necks, ears and other free chains lag and swing. 0 turns it off",
        default=DEFAULTS.follow_through,
        min=0.0,
        max=2.0,
    )
    variation: setting(FloatProperty, "Variation", "How far the unpaired bones stray from the best match", **FACTOR)
    seed: setting(IntProperty, "Seed", "Each number gives another take when Variation is above 0", min=0)
    loop: setting(EnumProperty, "Loop", "Whether the source is a cycle, to be made seamless", items=LOOP_ITEMS)
    keys_only: setting(
        BoolProperty, "Keyed Frames Only", "Trust the source on its keyed frames, and fill the rest from the examples"
    )

    mirror: setting(BoolProperty, "Mirror", "Exchange the left and the right of the source's motion")
    smooth_jitter: setting(
        FloatProperty, "Smooth Jitter", "Take the shake out of a capture, and leave its quick moves sharp", **FACTOR
    )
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


classes = (M2M_Bone,)
