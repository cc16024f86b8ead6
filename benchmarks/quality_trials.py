"""One case in the yardstick's format, set up as `motion2motion transfer` does it and baked under many settings."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from quality_figures import contact_consistency, diversity, frechet_distance, frequency_alignment
from scenes import SHARED

from motion2motion.cli import setup
from motion2motion.core.solver.live import DELAY
from motion2motion.core.steps import finish
from motion2motion.scene.animation import actions
from motion2motion.scene.animation.fcurves import evaluate
from motion2motion.scene.files import export
from motion2motion.scene.transfer.bake import bake_steps
from motion2motion.scene.transfer.live import LiveTransfer
from motion2motion.scene.transfer.transfer import Transfer

YARDSTICK = SHARED / "yardstick"
sys.path.insert(0, str(YARDSTICK))

import clip  # noqa: E402
import measure  # noqa: E402
import score  # noqa: E402

Figures = dict[str, float]
LIMITS = score.LIMITS
METHODS: dict[str, dict] = {
    "Default": {},
    "As Published": {"method": "PAPER"},
    "With copy-back": {"method": "PAPER", "copy_back": True},
}
SEEDS = (1, 2, 3)


class Trial:
    """Replaces the open file."""

    def __init__(self, case: dict, folder: Path) -> None:
        self._case, self._output, self._transfer = case, folder / "result.bvh", Transfer()
        self._source, self._truth = score.source_and_truth(case)
        self._examples = [clip.read(score.path_of(name)) for name in case["examples"]]
        source, pairs = folder / "source.bvh", folder / "pairs.json"
        clip.write(self._source, source)
        pairs.write_text(json.dumps({"mapping": [{"source": one, "target": other} for one, other in case["pairs"]]}))

        parser = argparse.ArgumentParser()
        setup.add_source_arguments(parser)
        setup.add_target_arguments(parser)
        examples = [f"--example={score.path_of(name)}" for name in case["examples"]]
        options = parser.parse_args([f"--source={source}", f"--pairs={pairs}", *examples])
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        self._target = setup.open_target(options)
        setup.load_source(self._target, options)
        setup.set_pairs(self._target, options)

    def result(self, settings: dict) -> clip.Clip:
        """Baked, exported and read back by the yardstick. Settings that are not named keep their defaults."""
        target, scene = self._target, bpy.context.scene
        for name, value in settings.items():
            setattr(target.m2m, name, value)
        action = finish(bake_steps(target, scene, assign=False, transfer=self._transfer))
        export(target, [action], self._output, scene)
        bpy.data.actions.remove(action)
        for name in settings:
            target.m2m.property_unset(name)
        return clip.read(self._output)

    def figures(self, settings: dict) -> Figures:
        case, source, result = self._case, self._source, self.result(settings)
        found = measure.figures(case, source, self._examples, result, self._truth)
        known = np.concatenate([measure.poses(example) for example in self._examples])
        found["Fréchet"] = frechet_distance(self._poses(result), known)
        if "limbs" in case:
            sides = list(zip((source, result), zip(*case["limbs"], strict=True), strict=True))
            found["frequency"] = frequency_alignment(*(self._swings(motion, limbs) for motion, limbs in sides))
            if case.get("travels"):
                wanted, got = (_tip_heights(motion, limbs) for motion, limbs in sides)
                found["contact"] = contact_consistency(wanted, got, source.fps)
        return found

    def diversity(self, settings: dict) -> float:
        # As Published starts from noise. The default method has one result until Variation is raised.
        varied = settings if settings.get("method") == "PAPER" else settings | {"variation": 1.0}
        return diversity([self._poses(self.result(varied | {"seed": seed})) for seed in SEEDS])

    def sparse_errors(self, gaps: Sequence[int]) -> list[tuple[float, float]]:
        """For each gap between keys, the distance to the full clip's result with Keyed Frames Only on, and off."""
        full, source = self.result({}), self._target.m2m.source
        dense, errors = source.animation_data.action, []
        for gap in gaps:
            actions.assign(source, _thinned(dense, source, gap))
            matched, interpolated = (measure.pose_error(self.result({"keys_only": on}), full) for on in (True, False))
            errors.append((matched, interpolated))
        actions.assign(source, dense)
        return errors

    def take(self) -> clip.Clip:
        """Recorded from the source one frame at a time, with the delay taken out."""
        target, scene, live = self._target, bpy.context.scene, LiveTransfer()
        finish(live.start_steps(target, scene))
        live.record(True)
        first = round(target.m2m.source.animation_data.action.frame_range[0])
        for frame in range(first, first + len(self._source)):
            scene.frame_set(frame)
            live.feed(target, target.m2m.source.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        export(target, [live.write_take(target, scene)], self._output, scene)
        return clip.read(self._output).cut(slice(DELAY, None))

    def live_figures(self) -> Figures:
        return measure.figures(self._case, self._source.cut(slice(-DELAY)), self._examples, self.take(), None)

    def _steadied(self, motion: clip.Clip) -> clip.Clip:
        return measure.unspun(motion) if self._case.get("spins") else motion

    def _poses(self, result: clip.Clip) -> np.ndarray:
        return measure.poses(self._steadied(result))[:, result.index(self._examples[0].names)]

    def _swings(self, motion: clip.Clip, limbs: Sequence[list[str]]) -> np.ndarray:
        """Each in its own heading, so that a result which stays in place is judged on its rhythm alone."""
        motion = self._steadied(motion)
        return measure.swings(motion, limbs, measure.heading(motion))


def _tip_heights(motion: clip.Clip, limbs: Sequence[list[str]]) -> np.ndarray:
    return motion.world()[0][:, motion.index([tip for _, tip in limbs]), 1]


def _thinned(action: bpy.types.Action, rig: bpy.types.Object, gap: int) -> bpy.types.Action:
    """Keyed every `gap` frames and on the last, with the Bézier curves that Blender gives new keys."""
    first, last = action.frame_range
    frames = np.union1d(np.arange(first, last, gap), [last])
    curves = (
        actions.Curve(curve.data_path, curve.array_index, "", frames, evaluate(curve, frames))
        for curve in actions.curves_of(action)
    )
    thinned = actions.new_action(f"Every {gap}", rig, curves)
    for curve in actions.curves_of(thinned):
        for key in curve.keyframe_points:
            key.interpolation, key.handle_left_type, key.handle_right_type = "BEZIER", "AUTO_CLAMPED", "AUTO_CLAMPED"
        curve.update()
    return thinned
