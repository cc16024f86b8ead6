"""Real clips for the review's tests, and ways to put a fault into one."""

from dataclasses import replace

import bpy
import numpy as np
from samples import imported

from motion2motion.core.maths import rotation as rot
from motion2motion.core.maths.filters import smoothstep
from motion2motion.core.motion.cycles import without_opening_pose
from motion2motion.core.review import review
from motion2motion.core.review.performance import Origin, Performance
from motion2motion.core.settings import Pair, Settings
from motion2motion.core.steps import finish
from motion2motion.scene.animation.actions import Curve, curves_of
from motion2motion.scene.animation.key_data import key_points
from motion2motion.scene.animation.sampling import sample_motion
from motion2motion.scene.files.scratch import set_scene_fps
from motion2motion.scene.review.review import subject_steps


def load(path):
    """A file's main rig and its actions by name, in a scene at the file's own rate."""
    file = imported(path, bpy.context.scene, retime=False)
    set_scene_fps(bpy.context.scene, file.fps)
    return file.rig, file.actions


def curves_in(action):
    return [Curve(c.data_path, c.array_index, c.group.name, *key_points(c).T) for c in curves_of(action)]


def key_count(action):
    return sum(len(curve.keyframe_points) for curve in curves_of(action))


def clips_of(path):
    """Every clip of a file, as the review sees it. These are arrays, and outlive the scene."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig, actions = load(path)
    scene = bpy.context.scene
    character = finish(subject_steps(rig, scene)).character
    motions = {name: sample_motion(rig, action, scene) for name, action in actions.items()}
    anatomy = character.anatomy
    return {
        name: Performance(character, anatomy.measure(without_opening_pose(anatomy.rest, motion)))
        for name, motion in motions.items()
    }


def during(clip, first, last, ease=0):
    """(frames,): 1 from `first` to `last`, easing in and out over `ease` frames beyond them."""
    frames = np.arange(len(clip))
    return smoothstep(1 + np.minimum(frames - first, last - frames) / (ease + 1))


def turned(clip, bone, axis, degrees):
    """The bone, with all below it, turned about an axis of its stance by `degrees` (frames,)."""
    skeleton, motion = clip.character.skeleton, clip.motion
    joint = skeleton.index(bone)
    below, pivot = skeleton.subtree(joint), motion.positions[:, joint, None]
    axes = motion.rotations[:, joint] @ rot.unit(np.array(axis, np.float32))
    turns = rot.from_vector(axes * np.radians(np.broadcast_to(degrees, len(clip)))[:, None])[:, None]
    positions, rotations = motion.positions.copy(), motion.rotations.copy()
    positions[:, below] = pivot + rot.rotate(turns, positions[:, below] - pivot)
    rotations[:, below] = turns @ rotations[:, below]
    return replace(clip, motion=replace(motion, positions=positions, rotations=rotations))


def rigidly_turned(clip, vector):
    """The whole motion, about where it starts on its floor."""
    turn, pivot = rot.from_vector(np.array(vector)), np.array([*clip.path[0, :2], clip.floor], np.float32)
    positions = (clip.motion.positions - pivot) @ turn.T + pivot
    return replace(clip, motion=replace(clip.motion, positions=positions, rotations=turn @ clip.motion.rotations))


def shifted(clip, offsets, bone=None):
    """The body, or a bone with all below it, moved by `offsets` (frames, 3) in leg lengths."""
    skeleton, positions = clip.character.skeleton, clip.motion.positions.copy()
    below = skeleton.subtree(skeleton.index(bone)) if bone else slice(None)
    positions[:, below] += np.broadcast_to(offsets, (len(clip), 3))[:, None] * clip.anatomy.leg_length
    return replace(clip, motion=replace(clip.motion, positions=positions))


def cut(clip, frames):
    return replace(clip, motion=clip.motion.cut(np.asarray(frames)))


def faults(clip, *arguments, **options):
    return [finding for finding in review(clip, *arguments, **options) if finding.severity != "NOTE"]


def the(check, findings):
    matching = [finding for finding in findings if finding.check == check]
    assert matching, [str(finding) for finding in findings]
    return matching[0]


def with_examples(clip, *examples):
    return replace(clip, character=replace(clip.character, examples=tuple(other.motion for other in examples)))


def origin(source, bones, **settings):
    """`source` as what a clip of the same skeleton should follow, with these bones paired."""
    joints = map(source.character.skeleton.index, bones)
    return Origin(source, tuple(Pair(joint, joint) for joint in joints), Settings(**settings))
