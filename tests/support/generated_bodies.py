"""Random bodies of every kind, as arrays, each with the reading that is right for it.

They are built facing -Y with Z up, about one unit in size, and then disguised.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from motion2motion.core.anatomy.reading import read_anatomy
from motion2motion.core.maths import rotation as rot
from motion2motion.core.rig.hierarchy import joints_of
from motion2motion.core.rig.skeleton import Skeleton
from motion2motion.core.rig.skin import Skin

_SIDES = (("L", 1), ("R", -1))


@dataclass
class Builder:
    random: np.random.Generator
    rows: list = field(default_factory=list)  # name, parent, head, tail
    skin: list = field(default_factory=list)  # points, owner
    legs: list = field(default_factory=list)  # the bones of each, with its side
    free: list = field(default_factory=list)  # of each arm or wing
    heads: list = field(default_factory=list)  # any of these will do

    def between(self, low, high):
        return self.random.uniform(low, high)

    def count(self, low, high):
        return int(self.random.integers(low, high + 1))

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def bone(self, name, parent, head, tail, radius=0.0, flat=1.0, vertices=24):
        """Its skin is an ellipsoid along it, `flat` times as thick in height as in width."""
        head, tail = np.array(head, float), np.array(tail, float)
        self.rows.append((name, parent, head, tail))
        if radius:
            along = rot.unit(tail - head)
            ball = rot.unit(np.random.default_rng(vertices).normal(size=(vertices // 2, 3)))
            ball = np.vstack([ball, ball * (-1, 1, 1), along, -along])
            lengthwise = np.outer(ball @ along, along)
            points = (ball - lengthwise) * radius * (1, 1, flat) + lengthwise * np.linalg.norm(tail - head) / 2
            self.skin.append(((head + tail) / 2 + points, len(self.rows) - 1))
        return len(self.rows) - 1

    def chain(self, name, parent, points, radius, flat=1.0):
        bones = []
        for number, ends in enumerate(zip(points, points[1:], strict=False), start=1):
            bones.append(parent := self.bone(name.format(number), parent, *ends, radius, flat))
        return bones

    def line(self, start, end, count, bend=(0, 0, 0)):
        """Uneven steps, bowed by `bend` in the middle."""
        shares = np.cumsum([0, *self.random.uniform(0.6, 1.4, count)])
        shares = (shares / shares[-1])[:, None]
        return np.array(start) + shares * np.subtract(end, start) + np.sin(np.pi * shares) * bend

    def pair(self, name, parents, points, radius, flat=1.0):
        parents = parents if isinstance(parents, list) else [parents] * 2
        return [
            (self.chain(f"{name}{{}}.{side}", parent, points * (x, 1, 1), radius, flat), x)
            for (side, x), parent in zip(_SIDES, parents, strict=True)
        ]

    def add_legs(self, parent, hip, foot, radius, bend, root):
        """Of one bone to four. Their feet may hang from the root, as IK targets do, beside their poles."""
        count, size = self.count(1, 4), np.linalg.norm(np.subtract(hip, foot))
        name = f"Leg{'ABCDEFGH'[len(self.legs) // 2]}"
        has_foot = count > 2 and abs(foot[0] - hip[0]) < 0.3 * size
        ankle = np.add(foot, (0, 0, 0.1 * size * has_foot))
        points = self.line(hip, ankle, count - has_foot, bend)
        legs = self.pair(name, parent, points, radius)
        if has_foot:
            is_loose = root >= 0 and self.maybe(0.4)
            holders = [root if is_loose else bones[-1] for bones, _ in legs]
            feet = self.pair(f"{name}Foot", holders, np.array([ankle, np.add(foot, (0, -0.22 * size, 0.02))]), radius)
            legs = [(bones + toes, side) for (bones, side), (toes, _) in zip(legs, feet, strict=True)]
        if count > 1 and root >= 0 and self.maybe(0.4):
            pole = points[1] + (0, -0.6, 0)
            self.pair(f"{name}Pole", root, np.array([pole, pole + (0, 0, 0.1)]), 0)
        self.legs += legs

    def add_arms(self, parent, shoulder, length, radius):
        count, droop = self.count(1, 4), self.between(0, 1.3)
        way = np.array([np.cos(droop), 0, -np.sin(droop)])
        points = self.line(shoulder, shoulder + length * way, count, (0, 0.02 * length, 0))
        arms = self.pair("Arm", parent, points, radius)
        for finger in range(self.count(2, 5) * (count > 2 and self.maybe())):
            knuckle = points[-1] + (0, 0.04 * length * (finger - 2), 0)
            points_out = self.line(knuckle, knuckle + 0.18 * length * way, 3)
            self.pair(f"Finger{'ABCDE'[finger]}", [bones[-1] for bones, _ in arms], points_out, radius / 4)
        self.free += arms

    def add_wings(self, parent, base, length, name="Wing", rise=(-0.2, 0.6)):
        way = rot.unit(np.array([1, self.between(0.1, 0.8), self.between(*rise)]))
        self.free += self.pair(name, parent, self.line(base, base + length * way, self.count(1, 4)), length / 4, 0.1)

    def add_head(self, parent, base, way, size):
        """With a jaw, eyes, and ears or antennae, or without."""
        base, top = np.array(base), np.array(base) + size * np.array(way)
        head = self.bone("Head", parent, base, top, size / 2, vertices=120)
        self.heads.append(head)
        middle = (base + top) / 2
        if self.maybe(0.4):
            self.heads.append(
                self.bone(
                    "Jaw", head, middle - (0, 0.1 * size, 0.2 * size), middle - (0, 0.55 * size, 0.3 * size), size / 8
                )
            )
        if self.maybe(0.4):
            eye = middle + size * np.array([0.2, -0.35, 0.15])
            self.pair("Eye", head, np.array([eye, eye - (0, 0.15 * size, 0)]), size / 12)
        for name, chance, length, radius in (("Ear", 0.5, 0.9, 0.12), ("Antenna", 0.25, 1.3, 0.02)):
            if self.maybe(chance):
                start = middle + size * np.array([0.3, 0, 0.35])
                way = rot.unit(np.array([self.between(0.2, 1), self.between(-0.3, 0.3), self.between(0.3, 1)]))
                points = self.line(start, start + way * size * length * self.between(0.4, 1), self.count(1, 3))
                self.pair(name, head, points, size * radius)

    def add_tail(self, parent, base, length, radius):
        end = np.add(base, (0, length, self.between(-0.3, 0.4) * min(length, base[2])))
        self.chain("Tail{}", parent, self.line(base, end, self.count(2, 6)), radius)

    def root(self):
        return self.bone("Root", -1, (0, 0, 0), (0, 0.2, 0)) if self.maybe(0.7) else -1


def person(b, legs=True, wings=False):
    root, leg, trunk, girth = b.root(), b.between(0.2, 0.55), b.between(0.25, 0.4), b.between(0.08, 0.18)
    spine = b.chain("Spine{}", root, b.line((0, 0, leg), (0, 0, leg + trunk), b.count(2, 4)), girth)
    if legs:
        b.add_legs(spine[0], (0.6 * girth, 0, leg), (0.65 * girth, 0, 0), girth / 3, (0, -0.03 * leg, 0), root)
    b.add_arms(spine[-1], np.array([girth, 0, leg + 0.9 * trunk]), b.between(0.25, 0.42), girth / 4)
    if wings:
        b.add_wings(spine[-1], np.array([girth / 2, girth, leg + 0.8 * trunk]), b.between(0.5, 0.9))
    neck = b.bone("Neck", spine[-1], (0, 0, leg + trunk), (0, 0, leg + trunk + 0.04), girth / 3)
    b.add_head(neck, b.rows[neck][3], (0, -0.1, 1), b.between(0.15, 0.4))
    if legs and b.maybe(0.3):
        b.add_tail(spine[0], (0, girth, leg), b.between(0.15, 0.5), 0.03)


def _beast(b, pairs, height, spread):
    """A level trunk on this many pairs of legs. Returns its front bone, and where that ends."""
    root, length, girth = b.root(), b.between(0.45, 0.7) * (1 if pairs else 0.7), b.between(0.06, 0.13)
    girth = min(girth, 0.8 * height)
    points = np.linspace((0, length / 2, height), (0, -length / 2, height), max(pairs, b.count(2, 4)) + 1)
    spine = b.chain("Spine{}", root, points, girth)
    state = b.random.bit_generator.state
    for share in np.linspace(0, 1, pairs):
        b.random.bit_generator.state = state  # the legs are built alike
        y = length * (0.45 - 0.9 * share) if pairs > 1 else 0.1 * length
        hip, foot = (0.7 * girth, y, height - girth / 3), (0.7 * girth + spread, y * (1 + spread), 0)
        bend = (0, 0, 0.4 * spread) if spread else (0, -0.05 * height, 0)
        b.add_legs(spine[round(share * (len(spine) - 1))], hip, foot, girth / 4, bend, root)
    neck = b.line(
        points[-1], points[-1] + (0, -b.between(0.04, 0.15), b.between(0, 0.25) * (not spread)), b.count(1, 2)
    )
    b.add_head(b.chain("Neck{}", spine[-1], neck, girth / 2)[-1], neck[-1], (0, -1, 0), b.between(0.14, 0.24))
    if b.maybe(0.8):
        b.add_tail(spine[0], points[0], b.between(0.15, 0.6), girth / 3)
    return spine[-1], points[-1] + (0.7 * girth, 0.1 * length, girth / 3)


def quadruped(b):
    _beast(b, 2, b.between(0.2, 0.6), 0)


def sprawler(b):
    _beast(b, b.count(2, 5), b.between(0.1, 0.18), b.between(0.15, 0.4))


def flyer(b):
    b.add_wings(*_beast(b, b.count(0, 2), b.between(0.3, 0.45), 0), b.between(0.4, 0.9))


def swimmer(b):
    """Centred on the origin, with its hierarchy running back from behind its head."""
    root, girth = b.root(), b.between(0.08, 0.16)
    points = b.line((0, -0.25, 0), (0, 0.6, 0), b.count(3, 6))
    spine = [root]
    for number, ends in enumerate(zip(points, points[1:], strict=False)):
        spine.append(b.bone(f"Spine{number}", spine[-1], *ends, girth * (1 - 0.8 * number / len(points))))
    b.heads.append(b.bone("Head", spine[1], points[0], (0, -0.5, 0), girth, vertices=120))
    if b.maybe(0.8):
        b.add_wings(spine[1], np.array([0.8 * girth, -0.18, -girth / 3]), b.between(0.15, 0.35), "Fin", (-0.8, 0))


def blob(b):
    root, height = b.root(), b.between(0.25, 0.4)
    body = b.bone("Body", root, (0, 0, 0.02), (0, 0, height), b.between(0.25, 0.35), vertices=60)
    b.add_head(body, (0, 0, height), (0, -0.15, 1), b.between(0.35, 0.55))
    if b.maybe():
        shoulder = np.array([0.3, 0, height])
        b.free += b.pair("Arm", body, b.line(shoulder, shoulder + (b.between(0.2, 0.4), 0, 0), b.count(1, 3)), 0.05)


def serpent(b):
    points = b.line((0, 0.6, 0.04), (0, -0.4, 0.04), b.count(5, 16))
    b.add_head(b.chain("Spine{}", b.root(), points, 0.04)[-1], points[-1], (0, -1, 0.2), 0.14)


KINDS = {
    "person": person,
    "winged person": lambda b: person(b, wings=True),
    "legless person": lambda b: person(b, legs=False),
    **{make.__name__: make for make in (quadruped, sprawler, flyer, swimmer, blob, serpent)},
}


@dataclass(frozen=True)
class Body:
    bones: Skeleton
    skin: Skin
    truth: Builder
    turn: np.ndarray  # (3, 3): from how it was built

    def read(self, **given):
        """Its anatomy, and each joint's bone."""
        joints, bones = joints_of(self.bones, np.ones(len(self.bones), bool), lambda: self.skin)
        return read_anatomy(joints, (), self.skin.of_bones(bones), **given), bones

    def faults(self, anatomy, bones):
        """What is wrong with this reading of it."""
        found = []
        if anatomy.upright[2] @ self.turn[:, 2] < 0.9:
            return ["up"]
        if anatomy.forward @ anatomy.upright @ -self.turn[:, 1] < 0.9:
            return ["front"]
        for kinds, wanted in ((("leg",), self.truth.legs), (("arm", "wing"), self.truth.free)):
            parts = [(bones[part.main[0]], part.side) for part in anatomy.parts if part.kind in kinds]
            if len(parts) != len(wanted) or not all(any(b in c and s == x for b, s in parts) for c, x in wanted):
                found.append(kinds[0])
        if not any(bones[part.joints[-1]] in self.truth.heads for part in anatomy.all("head")):
            found.append("head")
        return found


def generate(kind, seed):
    builder = Builder(np.random.default_rng([list(KINDS).index(kind), seed]))
    KINDS[kind](builder)
    names, parents, heads, tails = zip(*builder.rows, strict=True)
    points = np.concatenate([points for points, _ in builder.skin]).astype(np.float32)
    owners = np.concatenate([np.full(len(points), owner) for points, owner in builder.skin])
    bones = Skeleton(names, np.array(parents), np.float32(heads), np.float32(tails))
    return Body(bones, Skin(points, owners), builder, np.eye(3))


def nameless(body, random):
    return replace(body, bones=replace(body.bones, names=tuple(f"{n:03}" for n in random.permutation(len(body.bones)))))


def turned(body, turn, scale=1.0):
    matrix = np.float32(turn * scale)
    return Body(
        body.bones.turned(matrix), replace(body.skin, points=body.skin.points @ matrix.T), body.truth, turn @ body.turn
    )


def disguised(body, random):
    """With no names, in other units, with its tails anywhere, and facing along another axis or with Y up."""
    body = nameless(body, random)
    tails = body.bones.heads + 0.08 * rot.unit(random.normal(size=body.bones.heads.shape)).astype(np.float32)
    body = replace(body, bones=replace(body.bones, tails=tails))
    turn = rot.about_axis(0, -np.pi / 2) if random.random() < 0.2 else rot.about_z(np.pi / 2 * random.integers(4))
    return turned(body, np.round(turn), 10 ** random.uniform(-2, 2))
