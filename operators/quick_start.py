"""One button from two rigs to a playing preview."""

from __future__ import annotations

import bpy

from ..core.errors import UserError
from ..core.steps import Steps
from ..scene import preview
from ..scene.clips.switching import take_in_hand
from ..scene.setup.examples import propose_examples
from ..scene.setup.pairs import auto_pair, source_of
from ..scene.viewport import following, picking
from ..scene.viewport.figures import can_be_drawn
from ..scene.viewport.placing import move_clear
from ._base import SteppedOperator, target_of


class M2M_OT_quick_start(SteppedOperator):
    """Choose examples that suit this clip, pair the bones, and play the preview. What you have chosen stays"""

    bl_idname = "m2m.quick_start"
    bl_label = "Set Up and Play"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target, scene = target_of(context), context.scene
        preview.check_editable(target)
        _set_up(target, scene)
        take_in_hand(target)
        move_clear(target)
        target.m2m.preview = True
        yield from preview.catch_up_steps()
        if note := preview.note(target):
            raise UserError(note)
        if shown := preview.shown_range(target):
            scene.use_preview_range = True
            scene.frame_preview_start, scene.frame_preview_end = shown
            scene.frame_set(shown[0])
        if not bpy.app.background and context.screen:
            _watch(context, target)
        names = ", ".join(row.action.name.split("|")[-1] for row in target.m2m.examples if row.action)
        self.report({"INFO"}, f"{len(target.m2m.pairs)} pairs. Examples: {names or 'none'}.")


def _set_up(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    setup = target.m2m
    source_of(target)
    with preview.paused():
        added = [] if setup.examples else propose_examples(target)
        try:
            if all(pair.is_proposed for pair in setup.pairs):
                auto_pair(target, scene)
        except UserError:
            if added:
                setup.examples.clear()
            raise


def _watch(context: bpy.types.Context, target: bpy.types.Object) -> None:
    settings = context.scene.m2m
    if can_be_drawn(target) and can_be_drawn(target.m2m.source):
        settings.side_by_side = settings.side_by_side or picking.are_awkward(target)
        settings.follow_view = True
        following.frame_rigs(context)
    if not context.screen.is_animation_playing:
        bpy.ops.screen.animation_play()


classes = (M2M_OT_quick_start,)
