"""A four-legged rig made of arrays, for the tests that run without Blender."""

import numpy as np

from motion2motion.core.anatomy.reading import read_anatomy
from motion2motion.core.rig.armature import Channels, Rig, Take
from motion2motion.core.rig.skeleton import Motion, Skeleton
from motion2motion.core.settings import Pair
from motion2motion.core.solver.channels.controls import plain_wiring
from motion2motion.core.solver.channels.from_pose import Keying
from motion2motion.core.solver.correspondence.mapping import map_pairs
from motion2motion.core.solver.matching.library import build_library
from motion2motion.core.solver.posing.body import build_body


def beast():
    chains = [("", ["hips", "spine", "chest", "neck", "head"], [(0, 0.35 - 0.25 * n, 0.62) for n in range(5)])]
    for side, x in (("L", 0.12), ("R", -0.12)):
        for holder, end, y in (("hips", "hind", 0.35), ("chest", "front", -0.2)):
            names = [f"{end}_{part}.{side}" for part in ("thigh", "shin", "foot", "toe")]
            chains.append((holder, names, [(x, y, 0.58), (x, y - 0.07, 0.32), (x, y, 0.07), (x, y - 0.09, 0.0)]))
    names = [name for _, own, _ in chains for name in own]
    parents = [["", *names].index(above) - 1 for holder, own, _ in chains for above in (holder, *own[:-1])]
    heads = np.array([head for *_, own in chains for head in own], "f")
    return Skeleton(tuple(names), np.array(parents), heads, heads + np.float32((0, -0.05, 0)))


def posable_beast():
    """With no examples, and its hips paired with its own."""
    skeleton = beast()
    count = len(skeleton)
    level, ones = np.tile(np.eye(3, dtype="f"), (2, count, 1, 1)), np.ones((2, count, 3), "f")
    rig = Rig("Beast", skeleton, level[0], level[0], np.eye(4), skeleton, np.arange(count))
    at_rest = Motion(ones * skeleton.heads, level, 30.0)
    take = Take("Rest", Channels(0 * ones, level, ones, np.zeros((2, 0), "f")), at_rest, ones)
    anatomy, none = read_anatomy(skeleton), np.zeros((count, 3), bool)
    wiring = plain_wiring(rig, anatomy.hips, none, none[:, 0], ~none[:, 0])
    keying = Keying(wiring, none, none, none[:, 0], none, {}, np.zeros(0, bool))
    mapping = map_pairs(anatomy, anatomy, [Pair(0, 0)], has_examples=False)
    return build_body(mapping, build_library(rig, anatomy, [take], ["OFF"], has_examples=False), keying, ())
