"""A target's set-up for a performer, who may do anything."""

from __future__ import annotations

import bpy

from ...core.anatomy.anatomy import Anatomy, Part, PartKind
from ...core.live.build import Build
from ...core.live.humanoid import NAMES
from ...core.live.receiver import Sample
from ...core.pairing.chains import pair_parts
from ..animation.anatomy import read_body
from ..animation.armatures import read_rig
from ..clips import rows, state, switching
from ..setup import pairs
from . import performer_rig
from .performer_rig import tracked_bones

_CONFIDENCE = 0.5  # Auto Pair's grade for parts of another kind


def take_performer(target: bpy.types.Object, scene: bpy.types.Scene, sample: Sample) -> tuple[Build, bool]:
    """Make a rig that fits the sample the target's source. Also returns whether the source has changed."""
    build, setup = Build.of(sample), target.m2m
    tracked = [name for name, is_sent in zip(NAMES, sample.sent, strict=True) if is_sent]
    _leave_open_clip(target)
    earlier = setup.source
    known = earlier, *(rows.value_of(row, "source") for row in setup.clips)
    rig = next((rig for rig in known if performer_rig.fits(rig, build, tracked) and rig.name in scene.objects), None)
    if rig and rig.animation_data:
        rig.animation_data.action = None  # before it is chosen, or the clip of that take would open
    if is_new := rig is None or rig != earlier:
        setup.source = rig or performer_rig.new_rig(build, tracked, target, scene)
        # One that has no takes, and that nothing else points at, is of no more use.
        if tracked_bones(earlier) is not None and earlier.users <= len(earlier.users_collection):
            bpy.data.batch_remove([earlier, *[earlier.data] * (earlier.data.users == 1)])
            if rig is None:
                setup.source.name = setup.source.data.name = performer_rig.NAME
    with state.writing():
        setup.source_action, setup.source_fps = None, 0
    return build, is_new


def _leave_open_clip(target: bpy.types.Object) -> None:
    """A performance must not change that clip. After a take, it goes on with the take's pairs and settings."""
    row, before = rows.open_row(target), state.read(target)
    follows_take = row and row.is_picked and tracked_bones(before.get("source")) is not None
    switching.start_draft(target)
    if follows_take:
        state.write(target, rows.as_defaults(before))


def propose_pairs(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Auto Pair's for any clip, and the head and the arms besides, but nothing that is not tracked."""
    setup, source = target.m2m, target.m2m.source
    pairs.auto_pair(target, scene, any_clip=True)
    performer, body = read_body(source, read_rig(source)), pairs.target_body(target, scene)
    taken = {row.target_bone for row in setup.pairs} | {row.bone for row in setup.excluded}
    for played, part in _expressive_parts(performer, body):
        if taken.isdisjoint(body.skeleton.names[joint] for joint in part.joints):
            for source_joint, joint in pair_parts(performer, played, body, part, in_full=False):
                row = setup.pairs.add()
                row.source_bone, row.target_bone = performer.skeleton.names[source_joint], body.skeleton.names[joint]
                row.mark_proposed(_CONFIDENCE, f"A performer acts with their {played.kind}.")
    tracked = {"Hips", *(tracked_bones(source) or ())}
    idle = [number for number, row in enumerate(setup.pairs) if row.is_proposed and row.source_bone not in tracked]
    pairs.remove_rows(target, idle)


def _expressive_parts(performer: Anatomy, body: Anatomy) -> list[tuple[Part, Part]]:
    found = list(zip(performer.all(PartKind.HEAD), body.all(PartKind.HEAD), strict=False))
    for side in (1, -1):
        forelimbs = body.all(PartKind.ARM, side) + body.all(PartKind.WING, side) + body.all(PartKind.LEG, side)[1:][-1:]
        found += zip(performer.all(PartKind.ARM, side), forelimbs, strict=False)
    return found
