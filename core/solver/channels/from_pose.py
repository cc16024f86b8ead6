"""From the solved joints to the channels that are keyed. All that no joint asks for is blended from the examples."""

from __future__ import annotations

from collections.abc import Mapping as Lookup
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Clip
from ...motion.root_track import Track, raised
from ...rig.armature import Channels, Take
from ...robot.rigged import RiggedRobot
from ..matching.blend import BlendTable, pick
from ..matching.library import Library
from ..matching.rounds import Mix
from ..matching.variation import Variation
from ..posing.pose import JointTree, Pose
from .controls import GROUND, ROOT, STATIC, Control, Wiring
from .limits import Limits

LOCATION, ROTATION, SCALE = range(3)


@dataclass(frozen=True, eq=False)
class Keying:
    """What the scene says about the target's channels. Arrays are by bone."""

    wiring: Wiring
    keyed: Array  # (bones, 3) bool: location, rotation, scale
    stale: Array  # (bones, 3) bool: keyed by other actions, which would leave their last pose behind
    excluded: Array  # (bones,) bool
    pinned: Array  # (bones, 3) bool: locked location axes
    limits: Lookup[int, Limits]
    switches: Array  # (properties,) bool
    robot: RiggedRobot | None = None


class ChannelSolver:
    """Holds the channels of `bones`, of which those marked in `written` (bones, 3) are to be keyed."""

    def __init__(self, library: Library, tree: JointTree, keying: Keying, root_carrier: str, moved: set[int]) -> None:
        """`moved` are the joints that the solver turns, not only carries along."""
        self._moved = moved
        self.library, self.tree, self.keying = library, tree, keying
        controls = [c for c in self._controls(root_carrier) if not keying.excluded[c.bone]]
        self._turned = [c for c in controls if c.turn_space is not None]
        self._placed = [c for c in controls if c.place_space is not None]
        written = (keying.keyed | keying.stale) & (keying.wiring.keyable & ~keying.excluded)[:, None]
        written[[c.bone for c in self._turned], ROTATION] = True
        written[[c.bone for c in self._placed], LOCATION] = True
        # An unpaired limb is left as the examples point it.
        self._swivels = [s for s in keying.wiring.swivels if s.joint in moved and not keying.excluded[s.bone]]
        written[[swivel.bone for swivel in self._swivels], ROTATION] = True
        self.bones = np.flatnonzero(written.any(axis=1))
        self.written = written[self.bones]
        self._turned_at, self._placed_at = (
            np.searchsorted(self.bones, [c.bone for c in group]) for group in (self._turned, self._placed)
        )
        played = np.ones(len(self.bones), bool)
        played[self._turned_at] = [c.bone in keying.limits for c in self._turned]
        self._played = np.flatnonzero(played)
        self._properties = library.collect(lambda take, clip: take.channels.properties[: len(clip)])
        self._table = BlendTable(library, self._channel_rows() | self._rider_rows() | self._swivel_rows())

    def _controls(self, root_carrier: str) -> list[Control]:
        """The controls that have something to do, with joints turned into the tree's places."""
        rig, tree = self.library.rig, self.tree
        static = GROUND if root_carrier == "OBJECT" else STATIC
        roots = [c.bone for c in self.keying.wiring.controls if c.carrier == ROOT]
        self._roots = set(roots)
        held = any(self.keying.pinned[b].any() or self.keying.excluded[b] or b in self.keying.limits for b in roots[:1])
        frames = {GROUND: GROUND, STATIC: static, ROOT: GROUND if root_carrier == "ROOT" and not held else static}
        self._root_place = frames[ROOT]

        def place(joint: int) -> int:
            return frames[joint] if joint < 0 else int(tree.indices[joint])

        found = []
        for control in self.keying.wiring.controls:
            carrier, is_keyed = place(control.carrier), self.keying.keyed[control.bone].any()
            if carrier < 0 and control.carrier != ROOT and not is_keyed:
                continue
            if control.seeds_ik and self.library.has_examples and not is_keyed:
                continue
            if not control.is_sure and control.carrier not in self._moved:
                continue
            is_own = carrier >= 0 and rig.joint_bones[tree.joints[carrier]] == control.bone
            spaces: list[int | None] = []
            for given, is_location in ((control.turn_space, False), (control.place_space, True)):
                space = None if given is None else place(given)
                # Even with nothing to make up for, a bone on the ground must lose the examples' own travel.
                idle = space == carrier and (carrier >= 0 or not is_keyed)
                hangs = is_location and is_own and space is not None and 0 <= space == tree.parents[carrier]
                spaces.append(None if idle or hangs else space)
            found.append(replace(control, carrier=carrier, turn_space=spaces[0], place_space=spaces[1]))
        return found

    def _channel_rows(self) -> dict[str, Array]:
        collect, played = self.library.collect, self.bones[self._played]
        return {
            "locations": collect(lambda take, clip: clip.rows(take.channels.locations[:, self.bones])),
            "rotations": collect(lambda take, clip: clip.rows(take.channels.rotations[:, played])),
            "scales": collect(lambda take, clip: clip.rows(take.channels.scales[:, self.bones])),
            "properties": self._properties,
        }

    def _rider_rows(self) -> dict[str, Array]:
        """Each control, and each of its spaces, as seen from what it rides on."""
        library, rig, turned, placed = self.library, self.library.rig, self._turned, self._placed
        bones, movers = [c.bone for c in turned], [c.bone for c in placed]
        parents = rig.bones.parents[movers]
        sizes = np.median(library.takes[0].stretch[:, parents].mean(axis=2), axis=0) * rig.scale
        sizes = np.where((parents >= 0) & (sizes > 1e-9), sizes, rig.scale).astype(np.float32)
        self._location_axes = rig.location_axes[movers] / sizes[:, None, None]
        self._axes = rig.axes[bones]
        homes = rig.bones.heads[movers] - raised(np.array(library.anatomy.home), 0.0)

        def seen_from(places: list[int], take: Take, clip: Clip, values: Array, resting: list[bool]) -> Array:
            """World turns or points in the frames of `places`. Those `resting` are taken at rest."""
            joints = rig.joint_bones[np.array(self.tree.joints)[np.maximum(places, 0).astype(int)]]
            above, on_ground = take.bones.rotations[:, joints], np.array(places) < 0
            if values.ndim == 4:
                rows = clip.rows(rot.compose(rot.inverse(above), values))
                rows[:, on_ground] = clip.rotations(values[:, on_ground])
                rows[:, resting] = rot.IDENTITY
                return rows
            rows = clip.rows(rot.unrotate(above, values - take.bones.positions[:, joints]))
            rows[:, on_ground] = clip.points(values[:, on_ground])
            rows[:, resting] = homes[resting]
            return rows

        def riders(take: Take, clip: Clip) -> tuple[Array, ...]:
            turns, points = take.bones.rotations[:, bones], take.bones.positions[:, movers]
            own = take.channels.rotations[:, bones]
            for column, bone in enumerate(bones):
                if bone in self.keying.limits:
                    own[:, column] = self.keying.limits[bone].hold(own[:, column], own[:, column])
            spaces = rot.compose(turns, self._axes, rot.inverse(own), rot.inverse(self._axes))
            frames = take.bones.rotations[:, parents]
            moves = rot.rotate(rig.location_axes[movers], take.channels.locations[:, movers]) * sizes[:, None]
            turn_spaces, place_spaces = _spaces(turned, placed)
            at_rest = [space < 0 for space in place_spaces]
            return (
                seen_from([c.carrier for c in turned], take, clip, turns, [b in self._roots for b in bones]),
                seen_from(turn_spaces, take, clip, spaces, [space < 0 for space in turn_spaces]),
                seen_from([c.carrier for c in placed], take, clip, points, [b in self._roots for b in movers]),
                seen_from(place_spaces, take, clip, frames, at_rest),
                seen_from(place_spaces, take, clip, points - rot.rotate(frames, moves), at_rest),
            )

        parts = zip(*map(riders, library.takes, library.clips), strict=True)
        return dict(
            zip(("turn", "turn space", "place", "place space", "origin"), map(np.concatenate, parts), strict=True)
        )

    def _swivel_rows(self) -> dict[str, Array]:
        if not self._swivels:
            return {}
        pose = Pose(self.tree, *self.tree.rows(self.library))
        self._count_from_rest(pose)
        return {"swivels": self._swivel_angles(pose, pose.rotations[:, GROUND])}

    def _count_from_rest(self, pose: Pose) -> None:
        """The solver counts rotations from the stance, and channels count from the rest pose."""
        stance = self.library.anatomy.stance[list(self.tree.joints)]
        if (stance != rot.IDENTITY).any():
            pose.rotations[:, :GROUND] = rot.compose(pose.rotations[:, :GROUND], stance)

    def _swivel_angles(self, pose: Pose, root: Array) -> Array:
        angles, skeleton = [], self.library.rig.skeleton
        for swivel in self._swivels:
            joint, middle, end = self.tree.indices[[swivel.joint, swivel.middle, swivel.end]]
            reach = skeleton.heads[swivel.end] - skeleton.heads[self.tree.joints[end]]
            tips = pose.ends(np.array([end]), reach[None])
            uppers, spans = (points - pose.points[:, joint] for points in (pose.points[:, middle], tips[:, 0]))
            spaces = root if swivel.space < 0 else pose.rotations[:, self.tree.indices[swivel.space]]
            angles.append(swivel.sign * swivel.angles(skeleton, spaces, pose.rotations[:, middle], uppers, spans))
        return np.stack(angles, axis=1)

    @cached_property
    def _variation(self) -> Variation:
        needed = [
            *self.library.rig.joint_bones[list(self.tree.joints)],
            *(c.bone for c in self._turned + self._placed),
        ]
        needed += [swivel.bone for swivel in self._swivels]
        return Variation(self.library, needed, self.bones, self.bones[self._played])

    def blend(self, mix: Mix, wander: Array | None) -> dict[str, Array]:
        values = self._table.blend(mix)
        if (switches := self.keying.switches).any():
            values["properties"][:, switches] = pick(self.library, self._properties, mix)[:, switches]
        if wander is not None:
            self._variation.vary(values, self._table, mix, wander)
        return values

    def carry_out(self, values: dict[str, Array], pose: Pose, root: Track) -> Channels:
        count = len(pose)
        self._count_from_rest(pose)
        home = raised(root.to_local(np.full(count, self.library.anatomy.home)), 0.0)
        # STATIC, then GROUND, at the end.
        static = rot.about_z(-root.heading)[:, None]
        turns = np.concatenate([pose.rotations[:, :-1], static, pose.rotations[:, -1:]], axis=1)
        points = np.concatenate([pose.points[:, :-1], home[:, None], pose.points[:, -1:]], axis=1)
        turn_spaces, place_spaces = _spaces(self._turned, self._placed)

        rotations = np.empty((count, len(self.bones), 3, 3), np.float32, order="F")
        played = rotations[:, self._played] = values["rotations"]
        own = rot.compose(turns[:, [c.carrier for c in self._turned]], values["turn"], self._axes)
        spaces = rot.compose(turns[:, turn_spaces], values["turn space"], self._axes)
        rotations[:, self._turned_at] = rot.compose(rot.inverse(spaces), own)
        for column, at in enumerate(self._played):
            if (limits := self.keying.limits.get(self.bones[at])) is not None:
                rotations[:, at] = limits.hold(rotations[:, at], played[:, column])
        if self._swivels:
            twists = self._swivel_angles(pose, turns[:, self._root_place]) - values["swivels"]
            at = np.searchsorted(self.bones, [swivel.bone for swivel in self._swivels])
            rotations[:, at] = rotations[:, at] @ rot.about_axis(1, twists)

        carriers = [c.carrier for c in self._placed]
        places = points[:, carriers] + rot.rotate(turns[:, carriers], values["place"])
        moves = rot.unrotate(turns[:, place_spaces], places - points[:, place_spaces]) - values["origin"]
        moves = rot.unrotate(values["place space"], moves)
        pinned, locations = self.keying.pinned[self.bones[self._placed_at]], values["locations"][:, self._placed_at]
        values["locations"][:, self._placed_at] = np.where(pinned, locations, rot.unrotate(self._location_axes, moves))
        return Channels(values["locations"], rotations, values["scales"], values["properties"])


def _spaces(turned: list[Control], placed: list[Control]) -> tuple[list[int], list[int]]:
    return (
        [c.turn_space for c in turned if c.turn_space is not None],
        [c.place_space for c in placed if c.place_space is not None],
    )
