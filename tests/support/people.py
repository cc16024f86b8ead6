"""People of any proportions, with skin, and poses given by where their wrists are. They face -Y, in metres."""

import bpy
import numpy as np
import rigs
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

SIDES = {"L": 1, "R": -1}
BODY = ["hips", "spine", "chest", "neck", "head"] + [
    f"{bone}.{side}" for side in SIDES for bone in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe")
]


def person(name, shoulder=0.17, arm=1.0, leg=1.0, girth=1.0, head=1.0, hand=1.0, heel=0.0, elbow=(0, 0), skin=True):
    """`heel` is the feet's extra pitch. `elbow` is its bend at rest, and the roll of that bend from forward to up."""
    pitch = 0.5 + heel
    ankle = 0.02 + 0.15 * np.sin(pitch)
    hip = ankle + 0.84 * leg
    heights = hip + np.array([0.05, 0.2, 0.36, 0.56, 0.65, 0.65 + 0.2 * head])
    bones = rigs.chain(BODY[:5], None, [(0, 0, z) for z in heights])
    bend, roll = np.radians(elbow)
    for side, x in SIDES.items():
        way = np.array([x * np.cos(bend), -np.sin(bend) * np.cos(roll), np.sin(bend) * np.sin(roll)])
        elbow_at = np.array([x * (shoulder + 0.28 * arm), 0, hip + 0.5])
        wrist = elbow_at + 0.26 * arm * way
        points = [(x * shoulder, 0, hip + 0.5), elbow_at, wrist, wrist + 0.17 * hand * way]
        bones += rigs.chain([f"{bone}.{side}" for bone in ("upper_arm", "forearm", "hand")], "chest", points)
        ball = -0.15 * np.cos(pitch)
        points = [(0, hip), (-0.01, (hip + ankle) / 2), (0, ankle), (ball, 0.02), (ball - 0.07, 0.02)]
        names = [f"{bone}.{side}" for bone in ("thigh", "shin", "foot", "toe")]
        bones += rigs.chain(names, "hips", [(0.09 * x, y, z) for y, z in points])
    rig = rigs.armature(name, bones)
    if skin:
        _skin(rig, girth, head, hand)
    return rig


def _skin(rig, girth, head, hand):
    """A tube on each bone, by its half depth and half width."""
    radii = dict.fromkeys(("hips", "spine", "chest"), (0.11 * girth, 0.15 * girth)) | {
        "neck": (0.05, 0.05),
        "head": (0.1 * head, 0.085 * head),
        "upper_arm": (0.04, 0.04),
        "forearm": (0.033, 0.033),
        "hand": (0.04 * hand, 0.015 * hand),
        "thigh": (0.07 * girth, 0.07 * girth),
        "shin": (0.05, 0.05),
        "foot": (0.018, 0.04),
        "toe": (0.02, 0.04),
    }
    points, faces, groups = [], [], {}
    for bone in rig.data.bones:
        start, end = bone.head_local - Vector((0, 0, 0.1 * (bone.name == "hips"))), bone.tail_local
        along = (end - start).normalized()
        across = along.cross(Vector((0, 0, 1) if bone.name.startswith(("foot", "toe")) else (0, -1, 0))).normalized()
        (depth, width), first = radii[bone.name.split(".")[0]], len(points)
        for centre in (start, (start + end) / 2, end):
            turns = np.arange(12) * np.pi / 6
            points += [centre + across * width * np.sin(t) + across.cross(along) * depth * np.cos(t) for t in turns]
        quads = [(n, n - n % 12 + (n + 1) % 12) for n in range(24)]
        faces += [[first + at for at in (a, b, b + 12, a + 12)] for a, b in quads]
        faces += [range(first, first + 12), range(first + 24, first + 36)]
        groups[bone.name] = range(first, len(points))
    mesh = bpy.data.meshes.new(f"{rig.name} skin")
    mesh.from_pydata(points, [], [list(face) for face in faces])
    item = bpy.data.objects.new(mesh.name, mesh)
    bpy.context.scene.collection.objects.link(item)
    item.parent, item.modifiers.new("Armature", "ARMATURE").object = rig, rig
    for bone, vertices in groups.items():
        item.vertex_groups.new(name=bone).add(vertices, 1, "REPLACE")


def skin_gap(rig, hand, others):
    """Between the evaluated skin of one bone and that of others, now. Negative where the hand is inside."""
    (item,) = [child for child in rig.children if child.type == "MESH"]
    mesh = item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data

    def tube(bone):
        first = 36 * item.vertex_groups[bone].index
        return np.array([vertex.co for vertex in mesh.vertices[first : first + 36]])

    corners, gaps = tube(hand), []
    shares = np.linspace(0, 1, 6)[:, None, None, None]
    points = (corners[:12, None] * shares + corners[None, 24:] * (1 - shares)).reshape(-1, 3)
    for other in map(tube, others):
        tree = BVHTree.FromPolygons(other.tolist(), [face.vertices[:] for face in mesh.polygons[:26]])
        for point in points:
            nearest, normal, _, distance = tree.find_nearest(point)
            outward = np.sign(np.dot(normal, np.array(nearest) - other.mean(axis=0)))
            gaps.append(distance * (-1 if outward * np.dot(normal, point - nearest) < -0.99 * distance else 1))
    return min(gaps)


def _frame(along, across):
    first = Vector(along).normalized()
    second = (Vector(across) - first * first.dot(Vector(across))).normalized()
    return Matrix([first, second, first.cross(second)]).transposed()


def _limb(rig, names, start, goal, pole, resting_pole):
    """The world turns of two bones that reach from `start` to `goal`."""
    upper, lower = (rig.data.bones[name] for name in names)
    way, reach = (goal - start).normalized(), min((goal - start).length, 0.999 * (upper.length + lower.length))
    along = (upper.length**2 - lower.length**2 + reach**2) / (2 * reach)
    middle = way * along + _frame(way, pole).col[1] * np.sqrt(upper.length**2 - along**2)
    hinge, resting = way.cross(Vector(pole)), (lower.tail_local - upper.head_local).cross(Vector(resting_pole))
    return [
        _frame(now, hinge) @ _frame(bone.tail_local - bone.head_local, resting).transposed()
        for bone, now in ((upper, middle), (lower, way * reach - middle))
    ]


def pose(rig, hands, sink=(0, 0, 0)):
    """For `rigs.clip`. `hands` has each side's wrist, the way its fingers point, and the way its palm faces.

    The hips move by `sink`, over feet that stay. A hand that is not given hangs.
    """
    turns, heads, sink = (
        {"hips": (Matrix.Identity(3), sink)},
        {b.name: b.head_local for b in rig.data.bones},
        Vector(sink),
    )
    for side, x in SIDES.items():
        arm, leg = (
            [f"{bone}.{side}" for bone in bones]
            for bones in (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
        )
        hanging = heads[arm[0]] + sink + Vector((0.1 * x, -0.03, -0.52)), (0, 0, -1), (-x, 0, 0)
        wrist, fingers, palm = hands.get(side, hanging)
        arm_turns = _limb(rig, arm[:2], heads[arm[0]] + sink, Vector(wrist), (0.6 * x, 0.2, -0.8), (0, 1, 0))
        arm_turns.append(_frame(fingers, palm) @ _frame((x, 0, 0), (0, 0, -1)).transposed())
        leg_turns = _limb(rig, leg[:2], heads[leg[0]] + sink, heads[leg[2]], (0, -1, 0), (0, -1, 0))
        for names, world in ((arm, arm_turns), (leg, [*leg_turns, Matrix.Identity(3)])):
            aboves = [Matrix.Identity(3), *world]
            turns |= {
                name: (above.transposed() @ turn, None) for name, above, turn in zip(names, aboves, world, strict=False)
            }
    return turns


def _there_and_back(frame, last=60):
    return float(
        np.clip(min(frame, last - frame) / 15, 0, 1) ** 2 * (3 - 2 * np.clip(min(frame, last - frame) / 15, 0, 1))
    )


# Of a default person: where a hand lies on its skin, and the way in which it comes there.
ON_BODY = {
    "hip": (
        {"L": ((0.166, 0, 1.1), (0, -0.1, -1), (-1, 0, 0))},
        (0.2, 0, 0.05),
        (0, 0, -0.02),
        ["hips", "spine", "thigh.L"],
    ),
    "face": ({"R": ((0, -0.116, 1.54), (0, 0, 1), (0, 1, 0))}, (-0.1, -0.25, -0.15), (0, 0, -0.02), ["head"]),
    "knee": (
        {"L": ((0.09, 0.035, 0.587), (0, -1, -0.02), (0, 0, -1))},
        (0.1, 0, 0.25),
        (0, 0.3, -0.42),
        ["thigh.L", "shin.L"],
    ),
}


def touching(rig, part):
    """The hand is on that part from frame 15 to 45."""
    hands, away, sink, _ = ON_BODY[part]

    def pose_at(frame):
        off = np.array(away) * (1 - _there_and_back(frame))
        return pose(rig, {side: (np.add(wrist, off), *ways) for side, (wrist, *ways) in hands.items()}, sink)

    return rigs.clip(rig, part, range(1, 61), pose_at)


def clapping(rig):
    """The palms meet on frames 13, 25 and 37."""

    def pose_at(frame):
        half = 0.015 + 0.17 * abs(np.sin(np.pi * (frame - 1) / 12))
        return pose(
            rig, {side: ((x * half, -0.3, 1.22), (0, -1, 0.6), (-x, 0, 0)) for side, x in SIDES.items()}, (0, 0, -0.02)
        )

    return rigs.clip(rig, "Clap", range(7, 44), pose_at)


def aiming(rig, sweep=0.3):
    """A rifle, with the right hand on its grip and the left on its barrel."""

    def pose_at(frame):
        turn, grip = Matrix.Rotation(sweep * np.sin(frame / 10), 3, "X"), Vector((-0.12, -0.16, 1.3))
        left = grip + turn @ Vector((0.13, -0.28, 0)), turn @ Vector((-0.5, -1, 0)), turn @ Vector((0, 0, 1))
        return pose(rig, {"L": left, "R": (grip, turn @ Vector((0.3, -1, 0)), turn @ Vector((1, 0, 0)))}, (0, 0, -0.02))

    return rigs.clip(rig, "Aim", range(1, 41), pose_at)


def transfer(source, target, bones=BODY, **settings):
    rigs.set_up(target, source, pairs=bones, **settings)
    return rigs.bake()
