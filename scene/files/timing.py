"""Frame rates, and keys moved from one rate to another."""

from __future__ import annotations

from collections import defaultdict

import bpy
import numpy as np

from ...core.maths.rotation import unroll_quaternions
from ..animation.actions import curves_of
from ..animation.armatures import gather
from ..animation.key_data import interpolations, key_points, uses_handles

FIRST_FRAME = 1  # where imported actions start, as a new scene does
_COMMON_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 48.0, 120.0, 100.0)
_NTSC_RATES = (24000 / 1001, 30000 / 1001, 60000 / 1001)
_RATE_ROUNDING = 0.005  # "Frame Time: 0.0083" still means 120
_SLOWEST_SAMPLED_RATE = 10.0  # keys further apart than this are an animator's poses, not frames
_ON_FRAME = 0.02  # in frames: more than float32 loses at the longest clip, less than any real spacing


def round_rate(fps: float) -> float:
    """The rate that a file with few digits meant."""
    whole = float(max(round(fps), 1))
    if broadcast := [rate for rate in _NTSC_RATES if abs(rate / fps - 1) < 2e-4]:
        return broadcast[0]
    return whole if abs(whole / fps - 1) < _RATE_ROUNDING else fps


def _density(curve: bpy.types.FCurve) -> float:
    """A foot that hangs from the root may have location keys between frames, so a rotation says more."""
    return len(curve.keyframe_points) / (5 if curve.data_path.endswith("location") else 1)


def rate_of_keys(actions: list[bpy.types.Action], fps: float) -> float:
    """The rate that actions now timed for `fps` were made at. glTF stores seconds and no rate."""
    densest = [max(curves, key=_density) for curves in map(curves_of, actions) if curves]
    gaps = np.concatenate([np.zeros(0), *(np.diff(key_points(curve)[:, 0].astype(float)) / fps for curve in densest)])
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return _COMMON_RATES[0]
    usual = gaps[np.abs(gaps / np.sort(gaps)[len(gaps) // 2] - 1) < 0.05]
    if len(usual) > 0.8 * len(gaps) and usual.mean() <= 1.001 / _SLOWEST_SAMPLED_RATE:
        return round_rate(1 / float(usual.mean()))
    on_frames = [(np.abs(gaps * rate - np.round(gaps * rate)) < _ON_FRAME).mean() for rate in _COMMON_RATES]
    return next(rate for rate, share in zip(_COMMON_RATES, on_frames, strict=True) if share >= 0.95 * max(on_frames))


def retime(action: bpy.types.Action, stretch: float, start: float | None = None) -> None:
    """Stretch the action in time, so that `start` lands on the first frame. Keys may land between frames.

    With no `start` it is an importer's action, which starts at its first key and whose lines have automatic handles.
    """
    alike = defaultdict(list)  # most curves have their keys on the same frames
    for curve in curves_of(action):
        if len(points := key_points(curve)):
            alike[points[:, 0].tobytes()].append((curve, points))
    is_imported = start is None
    origin = (
        min((float(group[0][1][0, 0]) for group in alike.values()), default=FIRST_FRAME) if start is None else start
    )
    if action.use_frame_range:
        action.frame_range = [(frame - origin) * stretch + FIRST_FRAME for frame in action.frame_range]
    for group in alike.values():
        times = group[0][1][:, 0].astype(float)
        frames = (times - origin) * stretch
        # Times stored in seconds come back a hair beside their frames.
        nudges = np.round(frames) - frames
        shifts = FIRST_FRAME + nudges * (np.abs(nudges).max() < _ON_FRAME * min(stretch, 1))
        if np.array_equal(moved := frames + shifts, times):
            continue
        for curve, points in group:
            keys, points[:, 0] = curve.keyframe_points, moved
            keys.foreach_set("co", points.ravel())
            if is_imported and not uses_handles(interpolations(curve)):
                keys.handles_recalc()
                continue
            for side in ("handle_left", "handle_right"):
                handles = gather(keys, side, 2)
                handles[:, 0] = (handles[:, 0].astype(float) - origin) * stretch + shifts
                keys.foreach_set(side, handles.ravel())
    action.update_tag()


def stretch_blend_data(blocks: list[bpy.types.ID], stretch: float) -> None:
    """Stretch appended actions, and the NLA strips that play them, about the first frame."""
    if stretch == 1:
        return

    def moved(frame: float) -> float:
        return (frame - FIRST_FRAME) * stretch + FIRST_FRAME

    for block in blocks:
        if isinstance(block, bpy.types.Action):
            retime(block, stretch, FIRST_FRAME)
        for track in getattr(getattr(block, "animation_data", None), "nla_tracks", ()):
            # In the order that keeps a strip from running into its neighbour.
            for strip in sorted(track.strips, key=lambda strip: strip.frame_start, reverse=stretch > 1):
                first, last = moved(strip.action_frame_start), moved(strip.action_frame_end)
                blends = strip.blend_in * stretch, strip.blend_out * stretch
                strip.frame_start_ui = moved(strip.frame_start)
                strip.action_frame_end = max(last, strip.action_frame_end)
                strip.action_frame_start, strip.action_frame_end = first, last
                strip.blend_in, strip.blend_out = blends


def unflip_quaternions(action: bpy.types.Action) -> None:
    """Keep each key on its neighbour's side, or the bone swings the long way round between them."""
    groups: dict[str, list[bpy.types.FCurve]] = {}
    for curve in curves_of(action):
        if curve.data_path.endswith("rotation_quaternion"):
            groups.setdefault(curve.data_path, []).append(curve)
    for curves in groups.values():
        points = np.stack([key_points(curve) for curve in curves])
        points[..., 1] = unroll_quaternions(points[..., 1].T).T
        for curve, curve_points in zip(curves, points, strict=True):
            curve.keyframe_points.foreach_set("co", curve_points.ravel())
            curve.update()
