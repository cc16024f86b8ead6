"""The animator's corrections to how a rig's body is read. They are stored on that rig, source or target."""

import uuid

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ._shared import bone_names, saved

# Enum items carry their stored number: files keep the number, so it must never change.
PART_ITEMS = (
    ("LEG", "Leg", "The chain that this bone is on carries the body", 0),
    ("ARM", "Arm", "The chain that this bone is on is an arm", 1),
    ("WING", "Wing", "The chain that this bone is on is a wing", 2),
    ("HEAD", "Head", "This bone is the head", 3),
    ("TAIL", "Tail", "The tail starts at this bone", 4),
    ("SECONDARY", "Secondary", "This bone and all below it are hair, clothing or helpers", 5),
)
UP_ITEMS = (
    ("AUTO", "Auto", "Work it out from how the rig stands in its clips", 0),
    ("POS_Z", "+Z", "Its head is toward the world's +Z, as Blender expects", 1),
    ("NEG_Z", "-Z", "Its head is toward the world's -Z", 2),
    ("POS_Y", "+Y", "Its head is toward the world's +Y", 3),
    ("NEG_Y", "-Y", "Its head is toward the world's -Y", 4),
    ("POS_X", "+X", "Its head is toward the world's +X", 5),
    ("NEG_X", "-X", "Its head is toward the world's -X", 6),
)
MODE_ITEMS = (
    ("IK", "IK", "Key the limb's IK target, and its pole", 0),
    ("FK", "FK", "Key the rotation of each of the limb's bones", 1),
)
RIG_ITEMS = (
    ("TARGET", "Target", "The rig that receives the motion", 0),
    ("SOURCE", "Source", "The rig that gives it", 1),
)


def _changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.setup import body_corrections

    if hasattr(self, "bone") and not self.name:
        self.name = uuid.uuid4().hex  # a library override loses list items that have no name
    body_corrections.refresh(self.id_data)


def _show_changed(self: bpy.types.WindowManager, context: bpy.types.Context) -> None:
    from ..scene.viewport import reading

    reading.forget()


class M2M_BonePart(bpy.types.PropertyGroup):
    bone: saved(
        StringProperty,
        "Bone",
        "A bone of this rig",
        search=lambda self, context, typed: bone_names(self.id_data, typed),
        update=_changed,
    )
    part: saved(EnumProperty, "Part", "What that bone is part of", items=PART_ITEMS, update=_changed)


class M2M_BoneControl(bpy.types.PropertyGroup):
    bone: saved(StringProperty, "Bone", "A deforming bone of this rig", update=_changed)
    control: saved(StringProperty, "Control", "The bone that is keyed to drive it", update=_changed)


class M2M_LimbMode(bpy.types.PropertyGroup):
    bone: saved(StringProperty, "Bone", "A deforming bone of the limb", update=_changed)
    mode: saved(EnumProperty, "Mode", "How the limb is keyed", items=MODE_ITEMS, update=_changed)
    before: saved(EnumProperty, "Before", "How the rig had it, and examples that key no switch", items=MODE_ITEMS)


class M2M_Body(bpy.types.PropertyGroup):
    up: saved(EnumProperty, "Up", "The world axis that is up for this rig", items=UP_ITEMS, update=_changed)
    parts: saved(CollectionProperty, "Parts", "Bones whose part was read wrongly", type=M2M_BonePart)
    active_part: saved(IntProperty, "Part", "The selected row")
    stance: saved(
        StringProperty,
        "Stance",
        "A pose in which the rig stands, as JSON: each bone's matrix in armature space. Empty finds one",
        update=_changed,
    )
    stance_origin: saved(StringProperty, "Stance From", "Where the stance was taken from")
    front: saved(
        FloatVectorProperty,
        "Front",
        "About the way that the rest pose faces, in armature space. Zero works it out",
        update=_changed,
    )
    controls: saved(CollectionProperty, "Controls", "Controls that were chosen by hand", type=M2M_BoneControl)
    limbs: saved(CollectionProperty, "Limbs", "Limbs that were put on IK or FK by hand", type=M2M_LimbMode)
    paired_source: saved(StringProperty, "Paired Source", "The name of the source that this rig's pairs are for")


classes = (M2M_BonePart, M2M_BoneControl, M2M_LimbMode, M2M_Body)


def register() -> None:
    bpy.types.Object.m2m_body = saved(PointerProperty, "Body", "How this rig's body is read", type=M2M_Body)
    bpy.types.WindowManager.m2m_body_rig = EnumProperty(name="Rig", description="The rig to correct", items=RIG_ITEMS)
    bpy.types.WindowManager.m2m_show_body = BoolProperty(
        name="Show Body",
        description="Draw how both rigs are read: their parts in colour, and their stance, front and floor",
        update=_show_changed,
    )


def unregister() -> None:
    del bpy.types.WindowManager.m2m_show_body
    del bpy.types.WindowManager.m2m_body_rig
    del bpy.types.Object.m2m_body
