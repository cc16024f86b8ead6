"""A VMC performer for tests and benchmarks. It shares no code with the receiver, and sends only to this machine."""

import random
import socket
import struct

import bpy
import numpy as np
import rigs
from mathutils import Matrix

SIDES = (("Left", "L"), ("Right", "R"))
_LIMBS = {
    "thigh": "UpperLeg",
    "shin": "LowerLeg",
    "foot": "Foot",
    "upper_arm": "UpperArm",
    "forearm": "LowerArm",
    "hand": "Hand",
}
BIPED = {name: name.title() for name in ("hips", "spine", "chest", "head")}
BIPED |= {f"{ours}.{letter}": side + theirs for side, letter in SIDES for ours, theirs in _LIMBS.items()}
UNMOVED = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def text(value):
    value = value.encode() if isinstance(value, str) else value
    return value + bytes(4 - len(value) % 4)


def message(address, *arguments):
    tags = ["i" if isinstance(one, int) else "f" if isinstance(one, float) else "s" for one in arguments]
    packed = [
        text(one) if tag == "s" else struct.pack(f">{tag}", one) for tag, one in zip(tags, arguments, strict=True)
    ]
    return text(f"/VMC/Ext/{address}") + text("," + "".join(tags)) + b"".join(packed)


def bundle(*elements):
    return b"#bundle\0" + bytes(8) + b"".join(struct.pack(">i", len(one)) + one for one in elements)


def messages(pose, seconds=None, is_tracked=True, face=None, root=UNMOVED):
    """One frame. `pose` has each bone's position and quaternion against its parent, on Unity's axes."""
    found = [message("Root/Pos", "root", *root), *(message("Bone/Pos", name, *row) for name, row in pose.items())]
    found += [message("Blend/Val", name, float(weight)) for name, weight in (face or {}).items()]
    found += [message("Blend/Apply"), message("OK", 1, 3, 0, int(is_tracked))]
    return found + ([] if seconds is None else [message("T", float(seconds))])


def datagrams(poses, rate, split=0, drop=0.0, seed=0):
    """A list for each frame. `split` is the number of messages in a datagram, and `drop` the share that is lost."""
    chance, frames = random.Random(seed), []
    for number, pose in enumerate(poses):
        whole = messages(pose, number / rate)
        size = split or len(whole)
        parts = [whole[at] if size == 1 else bundle(*whole[at : at + size]) for at in range(0, len(whole), size)]
        frames.append([part for part in parts if chance.random() >= drop])
    return frames


def poses_of(rig, frames, names=BIPED, scale=1.0, nodes=None):
    """What a tracker would send of this rig. `nodes` are the rest rotations of an avatar whose nodes rest turned."""
    bones, poses = [bone for bone in rig.data.bones if bone.name in names], []
    parents = {bone.name: next((up.name for up in bone.parent_recursive if up.name in names), None) for bone in bones}
    for matrices in rigs.play(rig, frames, [bone.name for bone in bones]):
        world = {}
        for bone, matrix in zip(bones, matrices, strict=True):
            rest = np.array(rig.matrix_world @ bone.matrix_local)[:3, :3]
            turn = matrix[:3, :3] @ np.linalg.inv(rest)
            world[bone.name] = scale * matrix[:3, 3], turn @ nodes[bone.name] if nodes else turn
        pose = {}
        for name, (place, turn) in world.items():
            if parents[name]:
                origin, axes = world[parents[name]]
                place, turn = axes.T @ (place - origin), axes.T @ turn
            (x, y, z), (w, i, j, k) = place.tolist(), Matrix(turn.tolist()).to_quaternion()
            pose[names[name]] = (-x, z, -y, i, -k, j, w)
        poses.append(pose)
    return poses


def performed(animate, frames, **options):
    """The poses of a biped that `animate` keys, and its joints' places by VMC's names. The biped is gone again."""
    rig = rigs.biped("Actor")
    action = animate(rig)
    poses = poses_of(rig, frames, **options)
    places = dict(zip(BIPED.values(), rigs.places(rigs.play(rig, frames, list(BIPED))).swapaxes(0, 1), strict=True))
    bpy.data.batch_remove([rig.data, rig, action])
    return poses, places


def walk(count, **options):
    return performed(lambda rig: rigs.walk(rig, cycles=count / rigs.CYCLE, travel=True), range(1, count + 1), **options)


def send(port, *sent):
    """`port` must be one that the caller has opened."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        for datagram in sent:
            out.sendto(datagram, ("127.0.0.1", port))
