"""What happens after the solve: bake options, review and batch."""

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

from ._shared import keeping, saved, setting

VERDICT_ITEMS = (
    ("NONE", "Not Reviewed", "It has not been reviewed", 0),
    ("PASS", "Pass", "Nothing was found", 1),
    ("REVIEW", "Review", "Look at it, and confirm it if it will do", 2),
    ("FAIL", "Fail", "It is left out of exports unless forced", 3),
)
# Blender 4.5 warns about a path that starts with // unless the property says that it expects one.
RELATIVE_PATH = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5, 0) else set()


def _clip_chosen(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    setup = self.id_data.m2m
    if 0 <= self.active_clip < len(self.clips) and (index := setup.clips.find(self.clips[self.active_clip].name)) >= 0:
        setup.active_clip = index


class M2M_FindingBone(bpy.types.PropertyGroup):
    """Its `name` is the bone's."""


class M2M_Finding(bpy.types.PropertyGroup):
    check: saved(StringProperty, "Check", "The check that found it")
    severity: saved(StringProperty, "Severity", "NOTE, REVIEW or FAIL")
    message: saved(StringProperty, "Message", "What was found")
    bones: saved(CollectionProperty, "Bones", "The bones concerned, by name", type=M2M_FindingBone)
    has_frames: saved(BoolProperty, "Has Frames", "Off for a finding about the rig")
    frame_start: saved(IntProperty, "Start", "The first frame concerned")
    frame_end: saved(IntProperty, "End", "The last frame concerned")
    frame_worst: saved(IntProperty, "Worst", "The frame on which it shows most")


class M2M_Review(bpy.types.PropertyGroup):
    """Stored on the action, so that it goes wherever the action goes."""

    verdict: saved(EnumProperty, "Verdict", "The outcome of the last review", items=VERDICT_ITEMS)
    findings: saved(CollectionProperty, "Findings", "What the last review found", type=M2M_Finding)
    confirmed: saved(BoolProperty, "Confirmed", "I have looked at this clip, and it may be exported")
    forced: saved(BoolProperty, "Export Anyway", "Export this clip although it failed its review")
    digest: saved(StringProperty, "Digest", "Stands for the keys that were reviewed")
    made_with: saved(StringProperty, "Made With", "The pairs and settings that the bake is judged by, as JSON")


class M2M_BatchRow(bpy.types.PropertyGroup):
    """A view of the clip that has this `name`. The fields after `mapping` are read from earlier releases' files."""

    label: saved(StringProperty, "Clip", "The source clip's name")
    action: saved(
        PointerProperty, "Action", "The result. Empty if there is none", type=bpy.types.Action, update=keeping("action")
    )
    file: saved(StringProperty, "File", "The file that it was in. Empty for an action of this file")
    error: saved(StringProperty, "Error", "Why there is no result")
    skipped: saved(BoolProperty, "Skipped", "The error is no fault")
    mapping: saved(StringProperty, "Mapping", "The pairs used, if they are not the set-up's")
    digest: saved(StringProperty, "Digest", "Stands for the keys as the batch made them")
    names_digest: saved(StringProperty, "Names Digest", "Stands for the names that the batch gave the result")
    origin: saved(StringProperty, "Origin", "The full path of the clip's file, or the name of its action")
    file_digest: saved(StringProperty, "File Digest", "Stands for the contents of the clip's file")


class M2M_Delivery(bpy.types.PropertyGroup):
    use_range: setting(BoolProperty, "Frame Range", "Bake only a part of the source. With Loop on, that part is closed")
    frame_start: setting(IntProperty, "Start", "The first frame to bake", default=1)
    frame_end: setting(IntProperty, "End", "The last frame to bake", default=250)
    step: saved(IntProperty, "Step", "Key every this many frames, and the last", default=1, min=1, soft_max=10)
    reduce_keys: saved(BoolProperty, "Reduce Keys", "Make Bézier keys on as few frames as the motion needs")
    tolerance: saved(
        FloatProperty,
        "Tolerance",
        "How far dropping keys may move any limb tip in world space, as a share of the body's size",
        default=0.005,
        min=0.00001,
        max=0.1,
        soft_max=0.02,
        step=0.1,
        precision=4,
    )
    review_after_bake: saved(BoolProperty, "Review After Bake", "Check every bake for faults", default=True)
    last_bake: saved(PointerProperty, "Last Bake", "As earlier releases stored it", type=bpy.types.Action)

    batch_input: saved(
        EnumProperty,
        "Clips",
        "Where the batch's clips come from",
        items=(
            ("ACTIONS", "Actions", "Every action in this file that fits the source", 0),
            ("FOLDER", "Folder", "Every clip in a folder's BVH, FBX, glTF, .vrma, .npz and .npy files", 1),
        ),
    )
    batch_folder: StringProperty(
        name="Folder",
        description="The folder that holds the clips",
        subtype="DIR_PATH",
        options=RELATIVE_PATH,
        override={"LIBRARY_OVERRIDABLE"},
    )
    batch_filter: saved(
        StringProperty, "Only", "Take only the clips with these names, such as: Walk*, Run*. Empty takes all"
    )
    add_pairs: saved(
        BoolProperty,
        "Add Pairs for Each Clip",
        "Let Auto Pair add the pairs that each clip needs on parts that have none, such as the arms for a punch",
    )
    name_pattern: saved(
        StringProperty,
        "Names",
        "How results are named. {clip}, {target} and {file} are filled in",
        default="{target}_{clip}",
    )
    keep: saved(
        EnumProperty,
        "Keep As",
        "How results are kept in the file",
        items=(
            ("FAKE_USER", "Fake User", "Give each result a fake user", 0),
            ("NLA", "NLA Tracks", "Also put each result on a muted NLA track of the target", 1),
        ),
    )
    report_path: StringProperty(
        name="Report",
        description="A .html or .json report to write after each batch. Empty writes none",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
        override={"LIBRARY_OVERRIDABLE"},
    )
    clips: saved(CollectionProperty, "Results", "The clips of the batches run so far", type=M2M_BatchRow)
    active_clip: saved(IntProperty, "Clip", "Click a clip to see it on the target", update=_clip_chosen)


classes = (M2M_FindingBone, M2M_Finding, M2M_Review, M2M_BatchRow, M2M_Delivery)


def register() -> None:
    bpy.types.Action.m2m_review = saved(PointerProperty, "Review", "This action's last review", type=M2M_Review)


def unregister() -> None:
    del bpy.types.Action.m2m_review
