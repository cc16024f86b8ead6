"""From a file's description to a robot that stands on the floor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .description import Description, Form, Joint, Shape, placed
from .figure import RobotFigure, read_figure
from .linkage import Linkage
from .robot import Robot
from .solids import Collider, Solid, solid_of
from .stance import find_stance

_NO_JOINT = Joint("", False, np.zeros(3), np.zeros(3), 0.0, 0.0)
_WELDED = {"axes": 0, "slides": False, "rest": 0, "low": 0, "high": 0, "speeds": np.inf, "ratios": 1}
_OVERLAP = 1e-4  # metres
_BALL_FOOT = 0.03  # of a leg's length
_NECK = 0.15  # of a leg's length: how far a head starts above the shoulders


@dataclass(frozen=True, eq=False)
class Built:
    robot: Robot
    links: Array  # (bodies,): the link that each of the description's bodies is part of
    moves: Array  # (bodies, 4, 4): from where the description has each to where the robot rests


def build_robot(found: Description, vertices_of: Callable[[Shape], Array]) -> Built:
    """`vertices_of` reads a collision mesh."""
    linkage, links = _linkage(found)
    shapes = [(body, shape) for body, entry in enumerate(found.bodies) for shape in entry.solids]
    solids = [
        solid_of(shape, int(links[body]), vertices_of(shape) if shape.form == Form.MESH else None)
        for body, shape in shapes
    ]
    keyframe = np.array(
        [(found.keyframe or {}).get(name, rest) for name, rest in zip(linkage.joint_names, linkage.rest, strict=True)]
    )
    pairs = _pairs(found, linkage, links, solids, np.array([body for body, _ in shapes], int), keyframe)
    masses, moments = np.zeros(len(linkage)), np.zeros((len(linkage), 3))
    for body, link in zip(found.bodies, links, strict=True):
        masses[link] += body.mass
        moments[link] += body.mass * body.centre
    robot = Robot(
        linkage=linkage,
        columns=np.array([linkage.joint_names.index(name, 1) for name in found.columns]),
        base=0,
        base_frame=np.eye(4),
        solids=tuple(solids),
        pairs=pairs,
        masses=masses,
        centres=moments / np.maximum(masses, 1e-12)[:, None],
        ends_joint=linkage.moves,
        tails=linkage.pivots,
        folds=np.tile([-np.inf, np.inf], (len(linkage), 1)),
        feet=np.zeros(0, int),
        leg_length=1.0,
        ahead=np.zeros(3),
    )
    moves = np.tile(np.eye(4), (len(found.bodies), 1, 1))

    def rested(robot: Robot, values: Array, whole: Array) -> Robot:
        steps = whole @ robot.linkage.moves_to(values)
        moves[:] = steps[links] @ moves
        robot = robot.moved(steps)
        return replace(robot, linkage=replace(robot.linkage, rest=values))

    robot = rested(robot, _feasible(found, linkage, keyframe), placed(found.upright, np.zeros(3)))
    figure = read_figure(robot.linkage, robot.solids)
    if len(figure.legs) == 2 and (pelvis := _common_link(robot.linkage, [leg.links[0] for leg in figure.legs])):
        robot, places = _rooted_at(robot, pelvis)
        links, figure = places[links], read_figure(robot.linkage, robot.solids)
    robot = _with_soles(_with_figure(robot, figure))
    values, folds = find_stance(robot.linkage, figure, found.keyframe is not None)
    robot = rested(replace(robot, folds=folds), values, np.eye(4))
    robot = rested(robot, values, placed(np.eye(3), np.array([0, 0, -robot.floor])))
    return Built(_with_ends(robot, figure), links, moves)


def _linkage(found: Description) -> tuple[Linkage, Array]:
    """Bodies that are welded together are one link. Also returns each body's link."""
    links, heads = np.zeros(len(found.bodies), int), [found.bodies[0]]
    for index, body in enumerate(found.bodies[1:], 1):
        links[index] = len(heads) if body.joint else links[body.parent]
        heads += [body] * bool(body.joint)
    joints = [body.joint or _NO_JOINT for body in heads]
    names = tuple(joint.name for joint in joints)
    leaders, ratios = np.arange(len(joints)), np.ones(len(joints))
    for link, name in enumerate(names):
        while link and name in found.mimics:
            ratios[link], name = ratios[link] * found.mimics[name].ratio, found.mimics[name].leader
            leaders[link] = names.index(name, 1)
    fields = ("pivot", "axis", "slides", "drawn_at", "low", "high", "speed")
    pivots, axes, slides, rest, low, high, speeds = (
        np.array([getattr(joint, name) for joint in joints]) for name in fields
    )
    parents = np.array([-1, *(links[body.parent] for body in heads[1:])])
    bodies = tuple(body.name for body in heads)
    return Linkage(
        bodies, names, parents, pivots, rot.unit(axes), slides, rest, low, high, speeds, leaders, ratios
    ), links


def _feasible(found: Description, linkage: Linkage, values: Array) -> Array:
    """Within the ranges, and with the mimic joints in step."""
    values = np.clip(values, linkage.low, linkage.high)

    def value_of(name: str) -> float:
        mimic = found.mimics.get(name)
        return (
            mimic.ratio * value_of(mimic.leader) + mimic.offset if mimic else values[linkage.joint_names.index(name, 1)]
        )

    return np.array([0.0, *map(value_of, linkage.joint_names[1:])])


def _pairs(
    found: Description, linkage: Linkage, links: Array, solids: Sequence[Solid], bodies: Array, keyframe: Array
) -> Array:
    """The pairs of solids to keep apart.

    Left out are those of a link and its parent, those that the file excludes, and bodies that overlap as they stand.
    """
    spacers = {links[index] for index, body in enumerate(found.bodies) if body.is_spacer}
    above = linkage.parents.copy()
    for link in range(1, len(above)):
        above[link] = above[above[link]] if above[link] in spacers else above[link]
    first, second = links[bodies][:, None], links[bodies]
    pairs = np.argwhere(np.triu((first != second) & (above[first] != second) & (above[second] != first)))
    close = Collider(solids, pairs, linkage.pivots).near_pairs(*linkage.posed(keyframe[None]), -_OVERLAP)
    allowed, names = np.zeros((len(found.bodies),) * 2, bool), [body.name for body in found.bodies]
    allowed[tuple(bodies[pairs[close.pairs]].T)] = True
    for both in found.excluded:
        if len(indices := [names.index(name) for name in both if name in names]) == 2:
            allowed[indices[0], indices[1]] = True
    return pairs[~(allowed | allowed.T)[tuple(bodies[pairs].T)]]


def _common_link(linkage: Linkage, links: list[int]) -> int:
    return int(np.flatnonzero(linkage.carries[links].all(axis=0))[-1])


def _rooted_at(robot: Robot, root: int) -> tuple[Robot, Array]:
    """The robot with `root` as its root link, and the joints on the way to it reversed. Also each link's new index."""
    old = robot.linkage
    line = np.flatnonzero(old.carries[root])
    parents, joints, signs = old.parents.copy(), np.arange(len(old)), np.ones((len(old), 1))
    parents[line], joints[line], signs[line] = [*line[1:], -1], [*line[1:], 0], -1
    order = np.array([*line[::-1], *np.flatnonzero(~old.carries[root])])
    places, joints = np.argsort(order), joints[order]
    joint_places = np.argsort(joints)
    pivots = old.pivots[joints]
    pivots[0] = old.pivots[old.children[root]].mean(axis=0)
    linkage = replace(
        old,
        names=tuple(old.names[link] for link in order),
        joint_names=tuple(old.joint_names[joint] for joint in joints),
        parents=np.append(places, -1)[parents[order]],
        pivots=pivots,
        axes=old.axes[joints] * signs[order],
        leaders=joint_places[old.leaders[joints]],
        **{name: getattr(old, name)[joints] for name in ("slides", "rest", "low", "high", "speeds", "ratios")},
    )
    solids = tuple(replace(solid, link=int(places[solid.link])) for solid in robot.solids)
    robot = replace(robot, linkage=linkage, columns=joint_places[robot.columns], base=int(places[0]), solids=solids)
    return replace(robot, masses=robot.masses[order], centres=robot.centres[order]), places


def _with_figure(robot: Robot, figure: RobotFigure) -> Robot:
    lengths = [figure.length(leg) for leg in figure.legs] or [np.ptp(figure.tails, axis=0).max() / 3]
    return replace(
        robot,
        linkage=replace(robot.linkage, pivots=figure.pivots),
        ends_joint=figure.ends_joint,
        ahead=np.array([figure.left[1], 0, 0]),
        tails=figure.tails,
        feet=np.array([leg.links[-1] for leg in figure.legs], int),
        leg_length=max(float(np.mean(lengths)), 1e-3),
    )


def _with_soles(robot: Robot) -> Robot:
    """A foot with no shape gets a ball at its tip, which meets only the floor."""
    radii, none = np.full(3, _BALL_FOOT * robot.leg_length), np.zeros(3)
    bare = [int(foot) for foot in robot.feet if not len(robot.sole(foot))]
    balls = (Solid(foot, robot.tails[foot], np.eye(3), none, radii, np.zeros((0, 3))) for foot in bare)
    return replace(robot, solids=(*robot.solids, *balls))


def _with_ends(robot: Robot, figure: RobotFigure) -> Robot:
    """A limb with no ankle or wrist gets a welded link at its tip, to pair and pin. So does a head with no neck."""
    old = robot.linkage
    limbs = [limb for limb in (*figure.legs, *figure.arms) if len(limb.joints) < 3 and not old.children[limb.links[-1]]]
    lasts = [limb.links[-1] for limb in limbs]
    names, tips = [f"{old.names[link]}_tip" for link in lasts], robot.tails[lasts]
    reaches = (tips - old.pivots[lasts]) / 8
    if (chest := _headless_chest(old, figure)) is not None:
        shoulders = old.pivots[[arm.joints[0][-1] for arm in figure.arms]].mean(axis=0)
        up = np.array([0, 0, _NECK * robot.leg_length])
        lasts, names = [*lasts, chest], [*names, f"{old.names[chest]}_head"]
        tips, reaches = np.vstack([tips, shoulders + up]), np.vstack([reaches, up])

    def longer(values: Array, added: object) -> Array:
        return np.concatenate(
            [values, np.broadcast_to(np.asarray(added, values.dtype), (len(lasts), *values.shape[1:]))]
        )

    added = _WELDED | {"parents": lasts, "pivots": tips, "leaders": len(old) + np.arange(len(lasts))}
    arrays = {name: longer(getattr(old, name), value) for name, value in added.items()}
    return replace(
        robot,
        linkage=Linkage((*old.names, *names), old.joint_names + ("",) * len(lasts), **arrays),
        masses=longer(robot.masses, 0),
        centres=longer(robot.centres, tips),
        ends_joint=longer(robot.ends_joint, True),
        tails=longer(robot.tails, tips + reaches),
        folds=longer(robot.folds, (-np.inf, np.inf)),
    )


def _headless_chest(linkage: Linkage, figure: RobotFigure) -> int | None:
    """The link that carries a biped's arms, if nothing else on it moves."""
    if len(figure.legs) != 2 or len(figure.arms) < 2:
        return None
    chest = _common_link(linkage, [arm.links[0] for arm in figure.arms])
    limbs = [limb.links[0] for limb in (*figure.legs, *figure.arms)]
    return chest if linkage.carries[limbs][:, linkage.children[chest]].any(axis=0).all() else None
