"""From the solved joints to the keyed channels. Channels that no solved joint drives are blended from the examples."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from collections.abc import Mapping as Lookup
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...direction import Pin
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...motion.clip import Clip
from ...motion.root_track import Track, flat, raised
from ...rig.armature import Channels, Take
from ...robot.rigged import RiggedRobot
from ...settings import RootCarrier
from ..matching.blend import BlendTable, pick
from ..matching.library import Library
from ..matching.rounds import Mix
from ..matching.variation import Variation
from ..posing.pose import JointTree, Pose
from .controls import GROUND, ROOT, STATIC, Wiring
from .frames import Between, Frame, Joints, anchor_of
from .limits import Limits

LOCATION, ROTATION, SCALE = range(3)
_SNAPS = (0.005, 0.03)  # in leg lengths: a control this near its pin snaps to it, and one this far does not


@dataclass(frozen=True, eq=False)
class Keying:
    """What the scene says about the target's channels. Arrays are by bone."""

    wiring: Wiring
    keyed: Array  # (bones, 3) bool: location, rotation, scale
    also_written: Array  # (bones, 3) bool: such as those that only other actions key, whose last pose would remain
    excluded: Array  # (bones,) bool
    locked: Array  # (bones, 3) bool: the location's axes
    limits: Lookup[int, Limits]
    switches: Array  # (properties,) bool
    robot: RiggedRobot | None = None
    held: Lookup[int, float] = field(default_factory=dict)  # by property: the switches that the animator has set
    switched: frozenset[int] = frozenset()  # the joints of limbs whose IK/FK mode differs from the examples'


@dataclass(frozen=True)
class _Follower:
    """One keyed channel of a control. `carrier` and `space` are columns of `ChannelSolver._frames`."""

    bone: int
    carrier: int
    space: int
    as_at_rest: bool  # it keeps its rest offset from its carrier, not the one in the examples


class ChannelSolver:
    """Converts poses to the channels of `bones`. Those marked in `written` (bones, 3) are to be keyed."""

    def __init__(
        self,
        library: Library,
        tree: JointTree,
        keying: Keying,
        root_carrier: RootCarrier,
        moved: set[int],
        pinned: Collection[int] = (),
    ) -> None:
        """`moved` are the joints that the solver rotates on purpose. `pinned` are the controls that have a pin."""
        self._moved, self._pinned = moved, pinned
        # A pinned control follows its joint directly, so the controls that would share its motion are not keyed.
        helping = {c.via.control for c in keying.wiring.controls if c.via and c.bone in pinned}
        self._unkeyed = frozenset({*np.flatnonzero(keying.excluded).tolist(), *helping})
        self.library, self.tree, self.keying = library, tree, keying
        self._between: list[Between] = []
        self._turned, self._placed = self._followers(root_carrier)
        written = (keying.keyed | keying.also_written) & (keying.wiring.keyable & ~keying.excluded)[:, None]
        written[[c.bone for c in self._turned], ROTATION] = True
        written[[c.bone for c in self._placed], LOCATION] = True
        # An unpaired limb is left as the examples point it.
        self._swivels = [
            s for s in keying.wiring.swivels if s.joint in moved | keying.switched and not keying.excluded[s.bone]
        ]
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
        self._table = BlendTable(library, self._channel_rows() | self._follower_rows() | self._swivel_rows())

    def _followers(self, root_carrier: RootCarrier) -> tuple[list[_Follower], list[_Follower]]:
        """The rotation channels and the location channels that must be computed from the pose."""
        rig, tree, keying = self.library.rig, self.tree, self.keying
        static = GROUND if root_carrier == RootCarrier.OBJECT else STATIC
        roots = [c.bone for c in keying.wiring.controls if c.carrier == ROOT]
        held = any(keying.locked[b].any() or keying.excluded[b] or b in keying.limits for b in roots[:1])
        fixed = {
            GROUND: GROUND,
            STATIC: static,
            ROOT: GROUND if root_carrier == RootCarrier.ROOT and not held else static,
        }
        self._root_place = fixed[ROOT]

        def column(frame: Frame) -> int:
            if not isinstance(frame, Between):
                return fixed[frame] if frame < 0 else int(tree.indices[frame])
            self._between += [frame] * (frame not in self._between)
            return len(tree.joints) + self._between.index(frame)

        turned: list[_Follower] = []
        placed: list[_Follower] = []
        for control in (*keying.wiring.controls, *keying.wiring.shares):
            via = None if control.bone in self._pinned else control.via
            carrier, is_keyed = column(via or control.carrier), keying.keyed[control.bone].any()
            is_switched = control.carrier in keying.switched
            if control.bone in self._unkeyed or (carrier < 0 and control.carrier != ROOT and not is_keyed):
                continue
            if control.seeds_ik and self.library.has_examples and not (is_keyed or is_switched):
                continue
            if not (control.is_sure or control.carrier in self._moved or is_switched):
                continue
            is_joint = 0 <= carrier < len(tree.joints) and rig.joint_bones[tree.joints[carrier]] == control.bone
            for given, followers in ((control.turn_space, turned), (control.place_space, placed)):
                if given is None:
                    continue
                space = column(given)
                # A bone that follows its space needs no keys, unless they must remove the examples' travel.
                idle = space == carrier and (carrier >= 0 or not is_keyed)
                hangs = followers is placed and is_joint and 0 <= space == tree.parents[carrier]
                if not (idle or hangs):
                    followers.append(
                        _Follower(control.bone, carrier, space, is_switched or control.bone in (*roots, *self._pinned))
                    )
        return turned, placed

    def _frames(self, turns: Array, points: Array) -> tuple[Array, Array]:
        """Rotations and origins, with a column for each joint of the tree and then for each derived frame."""
        if not self._between:
            return turns, points
        joints = Joints(
            self.library.rig.skeleton, np.array(self.tree.joints), self.tree.indices, turns, points, self._unkeyed
        )
        return (
            np.concatenate([turns, *(joints.rotations(frame)[:, None] for frame in self._between)], axis=1),
            np.concatenate([points, *(joints.points(frame)[:, None] for frame in self._between)], axis=1),
        )

    def _channel_rows(self) -> dict[str, Array]:
        collect, played = self.library.collect, self.bones[self._played]
        return {
            "locations": collect(lambda take, clip: clip.rows(take.channels.locations[:, self.bones])),
            "rotations": collect(lambda take, clip: clip.rows(take.channels.rotations[:, played])),
            "scales": collect(lambda take, clip: clip.rows(take.channels.scales[:, self.bones])),
            "properties": self._properties,
        }

    def _follower_rows(self) -> dict[str, Array]:
        """By library row: each control relative to its carrier, and its parent space relative to what that follows."""
        library, rig, turned, placed = self.library, self.library.rig, self._turned, self._placed
        bones, movers = [c.bone for c in turned], [c.bone for c in placed]
        parents = rig.bones.parents[movers]
        sizes = np.median(library.takes[0].stretch[:, parents].mean(axis=2), axis=0) * rig.scale
        sizes = np.where((parents >= 0) & (sizes > 1e-9), sizes, rig.scale).astype(np.float32)
        self._location_axes = rig.location_axes[movers] / sizes[:, None, None]
        self._axes = rig.axes[bones]
        joints = rig.joint_bones[list(self.tree.joints)]
        home = raised(np.array(library.anatomy.home), 0.0)
        origins = np.array([*rig.skeleton.heads[[*self.tree.joints, *map(anchor_of, self._between)]], home, home])

        def followers(take: Take, clip: Clip) -> tuple[Array, ...]:
            frame_turns, frame_points = self._frames(take.bones.rotations[:, joints], take.bones.positions[:, joints])

            def seen_from(group: list[_Follower], values: Array, is_space: bool) -> Array:
                """World rotations or points, in the frame of each follower's carrier or space."""
                places = np.array([follower.space if is_space else follower.carrier for follower in group], int)
                on_ground, columns = places < 0, np.maximum(places, 0)
                resting = np.array([follower.as_at_rest for follower in group], bool) | (on_ground & is_space)
                if values.ndim == 4:
                    rows = clip.rows(rot.compose(rot.inverse(frame_turns[:, columns]), values))
                    rows[:, on_ground] = clip.rotations(values[:, on_ground])
                    rows[:, resting] = rot.IDENTITY
                    return rows
                rows = clip.rows(rot.unrotate(frame_turns[:, columns], values - frame_points[:, columns]))
                rows[:, on_ground] = clip.points(values[:, on_ground])
                rows[:, resting] = (rig.bones.heads[movers] - origins[places])[resting]
                return rows

            turns, points = take.bones.rotations[:, bones], take.bones.positions[:, movers]
            channels = take.channels.rotations[:, bones]
            for column, bone in enumerate(bones):
                if bone in self.keying.limits:
                    channels[:, column] = self.keying.limits[bone].hold(channels[:, column], channels[:, column])
            spaces = rot.compose(turns, self._axes, rot.inverse(channels), rot.inverse(self._axes))
            frames = take.bones.rotations[:, parents]
            moves = rot.rotate(rig.location_axes[movers], take.channels.locations[:, movers]) * sizes[:, None]
            return (
                seen_from(turned, turns, False),
                seen_from(turned, spaces, True),
                seen_from(placed, points, False),
                seen_from(placed, frames, True),
                seen_from(placed, points - rot.rotate(frames, moves), True),
            )

        parts = zip(*map(followers, library.takes, library.clips), strict=True)
        return dict(
            zip(("turn", "turn space", "place", "place space", "origin"), map(np.concatenate, parts), strict=True)
        )

    def _swivel_rows(self) -> dict[str, Array]:
        if not self._swivels:
            return {}
        pose = Pose(self.tree, *self.tree.rows(self.library))
        pose = self._counted_from_rest(pose)
        as_played = [swivel.joint not in self.keying.switched for swivel in self._swivels]
        return {"swivels": self._swivel_angles(pose, pose.rotations[:, GROUND]) * as_played}

    def _counted_from_rest(self, pose: Pose) -> Pose:
        """The solver counts rotations from the stance, and channels count from the rest pose."""
        stance = self.library.anatomy.stance[list(self.tree.joints)]
        if (stance != rot.IDENTITY).any():
            pose = pose.cut(slice(None))
            pose.rotations[:, :GROUND] = rot.compose(pose.rotations[:, :GROUND], stance)
        return pose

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
        values["properties"][:, list(self.keying.held)] = list(self.keying.held.values())
        return values if wander is None else self._variation.varied(values, self._table, mix, wander)

    def to_channels(self, values: dict[str, Array], pose: Pose, root: Track, pins: Sequence[Pin] = ()) -> Channels:
        """The channels that give `pose`, from the blended `values`. `pins` have a row for each frame.

        A rotation channel is inverse(parent space) @ carrier @ offset, and a location channel is found likewise. The
        offsets come from the examples.
        """
        count, pose = len(pose), self._counted_from_rest(pose)
        home = raised(root.to_local(np.full(count, self.library.anatomy.home)), 0.0)
        # The last two columns are STATIC (-2) and GROUND (-1).
        static = rot.about_z(-root.heading)[:, None]
        turns, points = self._frames(pose.rotations[:, :GROUND], pose.points[:, :GROUND])
        turns = np.concatenate([turns, static, pose.rotations[:, GROUND:]], axis=1)
        points = np.concatenate([points, home[:, None], pose.points[:, GROUND:]], axis=1)
        turn_spaces, place_spaces = ([follower.space for follower in group] for group in (self._turned, self._placed))

        rotations = np.empty((count, len(self.bones), 3, 3), np.float32, order="F")
        played = rotations[:, self._played] = values["rotations"]
        wanted = rot.compose(turns[:, [c.carrier for c in self._turned]], values["turn"], self._axes)
        spaces = rot.compose(turns[:, turn_spaces], values["turn space"], self._axes)
        rotations[:, self._turned_at] = rot.compose(rot.inverse(spaces), wanted)
        for column, at in enumerate(self._played):
            if (limits := self.keying.limits.get(self.bones[at])) is not None:
                rotations[:, at] = limits.hold(rotations[:, at], played[:, column])
        if self._swivels:
            twists = self._swivel_angles(pose, turns[:, self._root_place]) - values["swivels"]
            at = np.searchsorted(self.bones, [swivel.bone for swivel in self._swivels])
            rotations[:, at] = rotations[:, at] @ rot.about_axis(1, twists)

        carriers = [c.carrier for c in self._placed]
        places = points[:, carriers] + rot.rotate(turns[:, carriers], values["place"])
        places = self._snapped_to_pins(places, root, pins)
        moves = rot.unrotate(turns[:, place_spaces], places - points[:, place_spaces]) - values["origin"]
        moves = rot.unrotate(values["place space"], moves)
        placed, locations = self._placed_at, np.copy(values["locations"])
        locked = self.keying.locked[self.bones[placed]]
        locations[:, placed] = np.where(locked, locations[:, placed], rot.unrotate(self._location_axes, moves))
        return Channels(locations, rotations, values["scales"], values["properties"])

    def _snapped_to_pins(self, places: Array, root: Track, pins: Sequence[Pin]) -> Array:
        """`places` with each pinned control snapped to its pin, if the solve brought it near. The rig's IK follows."""
        places = np.copy(places)
        for pin in pins:
            for column in (n for n, follower in enumerate(self._placed) if follower.bone == pin.control):
                gaps = raised(root.to_local(flat(pin.points)), pin.points[:, 2]) - places[:, column]
                is_near = 1 - ramp(rot.length(gaps) / self.library.anatomy.leg_length, _SNAPS)
                places[:, column] += gaps * (pin.weights * is_near)[:, None]
        return places
