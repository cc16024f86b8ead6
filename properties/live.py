"""How a target listens to a performer. These belong to the tracker, and not to any clip."""

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty

from ._shared import saved


def _is_on_spot(self: bpy.types.PropertyGroup) -> bool:
    return bool(self.id_data.m2m.root_motion == "IN_PLACE")


def _set_on_spot(self: bpy.types.PropertyGroup, value: bool) -> None:
    self.id_data.m2m.root_motion = "IN_PLACE" if value else "SOURCE"


class M2M_Live(bpy.types.PropertyGroup):
    port: saved(IntProperty, "Port", "The UDP port that the tracker sends to", default=39539, min=1, max=65535)
    network: saved(
        BoolProperty,
        "From the Network",
        "Also listen to other machines, such as a phone. VMC has no password, so anyone on the network can send",
    )
    smoothing: saved(
        FloatProperty,
        "Smoothing",
        "Calm a tracker's jitter. Slow moves arrive later, and quick ones are hardly touched",
        min=0,
        max=1,
        subtype="FACTOR",
    )
    on_spot: BoolProperty(
        name="On the Spot",
        description="Keep the target where it stands while the performer walks. This sets Travel to In Place",
        get=_is_on_spot,
        set=_set_on_spot,
        options=set(),
    )


classes = (M2M_Live,)


def register() -> None:
    bpy.types.Object.m2m_live = saved(PointerProperty, "Live Input", "How this armature listens", type=M2M_Live)


def unregister() -> None:
    del bpy.types.Object.m2m_live
