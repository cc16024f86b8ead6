"""Changes to a `Character` that leave its body and its motion as they were. Each takes a random generator."""

from dataclasses import replace

import numpy as np

from motion2motion.core.anatomy.reading import read_anatomy
from motion2motion.core.maths import rotation as rot
from motion2motion.core.rig.hierarchy import joints_of, select
from motion2motion.core.rig.names import is_end_marker
from motion2motion.core.rig.skeleton import Motion, Skeleton
from motion2motion.core.rig.skin import Skin


def parts_of(character, kind):
    """The bones of each part of this kind, and of its main joints. They say where to put a disguise."""
    skin = Skin(character.points.astype(np.float32), character.owners) if len(character.points) else None
    joints, bones = joints_of(character.bones, np.ones(len(character.bones), bool), lambda: skin)
    clips = [Motion(m.positions[:, bones], m.rotations[:, bones], m.fps) for m in character.clips.values()]
    body = read_anatomy(joints, clips, skin and skin.of_bones(bones))
    return [(bones[list(part.joints)], bones[list(part.main)]) for part in body.parts if part.kind == kind]


def _from_the_root(bones):
    """Those that have a parent, each after it."""
    return sorted(np.flatnonzero(bones.parents >= 0), key=lambda bone: len(bones.lineage(bone)))


def names(character, random):
    return character.with_bones(names=tuple(f"Bone.{n:03}" for n in random.permutation(len(character.bones))))


def rolls(character, random):
    return replace(character, roll=random.uniform(0.5, 3))


def tails(character, random):
    bones = character.bones
    return character.with_bones(tails=bones.heads + 0.08 * bones.size * rot.unit(random.normal(size=bones.heads.shape)))


def placed(character, matrix):
    """Turned and scaled about the origin."""
    matrix = np.asarray(matrix, np.float32)
    turn = matrix / np.linalg.norm(matrix[0])
    clips = {
        name: Motion(m.positions @ matrix.T, turn @ m.rotations @ turn.T, m.fps) for name, m in character.clips.items()
    }
    bones, points, placement = character.bones.turned(matrix), character.points @ matrix.T, matrix @ character.placement
    return replace(character, bones=bones, points=points, clips=clips, placement=placement)


def units(character, random):
    return placed(character, np.eye(3) * 10 ** random.uniform(-1, 2) / character.bones.size)


def yaw(character, random):
    return placed(character, rot.about_z(np.pi / 2 * random.integers(1, 4)))


def up_axis(character, random):
    return placed(character, rot.about_axis(0, np.pi / 2 * random.choice([-1, 1])))


def at_rest_in(character, turns, heads=None):
    """With another rest pose, in which each bone is turned by `turns`."""
    bones, owners = character.bones, character.owners
    if heads is None:
        heads = bones.heads.copy()
        for bone in _from_the_root(bones):
            parent = bones.parents[bone]
            heads[bone] = heads[parent] + turns[parent] @ (bones.heads[bone] - bones.heads[parent])
    return replace(
        character.with_bones(heads=heads, tails=heads + rot.rotate(turns, bones.tails - bones.heads)),
        points=heads[owners] + rot.rotate(turns[owners], character.points - bones.heads[owners]),
        clips={name: replace(m, rotations=m.rotations @ turns.swapaxes(1, 2)) for name, m in character.clips.items()},
    )


def a_pose(character, random):
    """Its arms rest lower."""
    bones, angle = character.bones, random.uniform(0.4, 0.9)
    turns = np.tile(rot.IDENTITY, (len(bones), 1, 1))
    arms = [main for _, main in parts_of(character, "arm")]
    for arm, other in zip(arms, arms[::-1], strict=True):
        outward = rot.unit(bones.heads[arm[0]] - bones.heads[other[0]])
        turns[bones.subtree(arm[0])] = rot.from_vector(angle * np.cross([0, 0, 1], outward))
    return at_rest_in(character, turns)


def folded(character, random):
    """Every bone rests along X."""
    bones = character.bones
    ends = [bones.heads[below[0]] if len(below) == 1 else bones.tails[n] for n, below in enumerate(bones.children)]
    along = np.tile(np.float32([1, 0, 0]), (len(bones), 1))
    spans = np.where(rot.length(ends - bones.heads)[:, None] > 1e-4 * bones.size, ends - bones.heads, along)
    return at_rest_in(character, rot.about_axis(0, np.pi / 2 * random.integers(4)) @ rot.between(spans, along))


def with_chain(character, names, parent, heads, follows=None, fleshed=False):
    """With more bones, one below the other, that move rigidly with `follows` or their parent."""
    bones, heads, count = character.bones, np.float32(heads), len(character.bones)
    carrier, parents = parent if follows is None else follows, [parent, *range(count, count + len(names) - 1)]
    clips = {}
    for name, m in character.clips.items():
        turns = m.rotations[:, [carrier] * len(names)]
        places = m.positions[:, [carrier]] + rot.rotate(turns, heads[:-1] - bones.heads[carrier])
        clips[name] = Motion(np.hstack([m.positions, places]), np.hstack([m.rotations, turns]), m.fps)
    if fleshed and len(character.points):
        owners = np.append(character.owners, count + np.arange(len(names)))
        character = replace(
            character, points=np.vstack([character.points, (heads[1:] + heads[:-1]) / 2]), owners=owners
        )
    ends = np.vstack([bones.heads, heads[:-1]]), np.vstack([bones.tails, heads[1:]])
    return replace(
        character, bones=Skeleton((*bones.names, *names), np.append(bones.parents, parents), *ends), clips=clips
    )


def hair(character, random):
    """Two locks, from the head to near the floor."""
    head, heads = parts_of(character, "head")[0][0][-1], character.bones.heads
    across = np.subtract(*heads[[main[0] for _, main in parts_of(character, "leg")[:2]]]) * (1, 1, 0)
    drop = (heads[head, 2] - heads[:, 2].min()) * random.uniform(0.5, 0.9)
    for side, sign in (("a", 1), ("b", -1)):
        points = [heads[head] + sign * across * (0.4 + 0.15 * n) - (0, 0, drop * n / 6) for n in range(7)]
        character = with_chain(character, [f"lock_{side}{n}" for n in range(6)], head, points, fleshed=True)
    return character


def twist_bones(character, random):
    """Two beside each shin and forearm, which take most of its skin."""
    heads = character.bones.heads
    for _, main in parts_of(character, "leg") + parts_of(character, "arm"):
        if len(main) == 3:
            points = np.linspace(heads[main[1]], heads[main[2]], 3)
            character = with_chain(character, [f"roll_{main[1]}_{n}" for n in (1, 2)], main[1], points)
            owners = character.owners.copy()
            owners[(owners == main[1]) & (random.random(len(owners)) < 0.6)] = len(character.bones) - 1
            character = replace(character, owners=owners)
    return character


def helpers(character, random):
    """An IK goal with no parent on each ankle and wrist."""
    bones = character.bones
    for _, main in parts_of(character, "leg") + parts_of(character, "arm"):
        points = [bones.heads[main[-1]], bones.heads[main[-1]] + 0.05 * bones.size]
        character = with_chain(character, [f"goal_{main[-1]}"], -1, points, follows=main[-1])
    return character


def loose_feet(character, random):
    """The feet hang from the root, and only the skin shows whose they are."""
    parents = character.bones.parents.copy()
    if len(character.points):
        for joints, main in parts_of(character, "leg"):
            if main[-1] in character.owners and (parents[joints[1:]] == joints[:-1]).all():
                parents[main[-1]] = -1
    return character.with_bones(parents=parents)


def stretched(character, kind, factor):
    """With longer or shorter limbs of one kind. Unlike the others, this is another body."""
    parents, scales = character.bones.parents.copy(), np.ones((len(character.bones), 1), np.float32)
    for joints, _ in parts_of(character, kind):
        scales[joints[1:]], parents[joints[1:]] = factor, joints[:-1]
    character = character.with_bones(parents=parents)
    bones = character.bones

    def moved(positions):
        out = positions.copy()
        for bone in _from_the_root(bones):
            parent = bones.parents[bone]
            out[..., bone, :] = out[..., parent, :] + scales[bone] * (
                positions[..., bone, :] - positions[..., parent, :]
            )
        return out

    heads = moved(bones.heads)
    lift = np.float32([0, 0, bones.heads[:, 2][bones.parents >= 0].min() - heads[:, 2][bones.parents >= 0].min()])
    lift = lift * (kind == "leg") * (bones.parents >= 0)[:, None]
    shifts = heads + lift - bones.heads
    return replace(
        character.with_bones(heads=bones.heads + shifts, tails=bones.tails + shifts),
        points=character.points + shifts[character.owners],
        clips={name: replace(m, positions=moved(m.positions) + lift) for name, m in character.clips.items()},
    )


def without_end_bones(character):
    """As a glTF file has it. Unlike the others, this changes the bones' numbers."""
    bones = character.bones
    kept = np.array([bone for bone, name in enumerate(bones.names) if not is_end_marker(name)])
    clips = {name: Motion(m.positions[:, kept], m.rotations[:, kept], m.fps) for name, m in character.clips.items()}
    return replace(character, bones=select(bones, kept), owners=np.searchsorted(kept, character.owners), clips=clips)
