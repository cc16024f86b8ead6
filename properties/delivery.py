"""What happens after the solve: bake options, review, batch and export."""

import bpy


class M2M_Delivery(bpy.types.PropertyGroup):
    pass


classes = (M2M_Delivery,)
