"""A robot: its links, what they collide with, and how its joints are listed."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .linkage import Linkage
from .solids import Collider, Solid

_SOLE = 0.3  # of a leg's length: a foot is what lies this near its tip
_FROUDE_SPEED = 3.5  # times √(g / leg length), in radians a second: the limit of a joint whose file states none
_SLIDE_SPEED = 1.0  # metres a second, for such a slide


@dataclass(frozen=True, eq=False)
class Robot:
    """Arrays are by link, and in the space of the linkage."""

    linkage: Linkage
    columns: Array  # the links whose joints are a CSV's columns, in order
    base: int  # the link that the file starts from. It is not link 0 where the legs hang from a waist
    base_frame: Array  # (4, 4): the file's root frame, fixed to that link
    solids: tuple[Solid, ...]
    pairs: Array  # (pairs, 2): the solids that must not overlap
    masses: Array
    centres: Array  # (links, 3): of the masses
    ends_joint: Array  # bool: the last link of a hip, a knee or the like. These are the joints that can be paired
    tails: Array  # (links, 3): where each link leads. That of a limb's last link is its tip
    folds: Array  # (links, 2): the values between which a knee or an elbow bends its usual way
    feet: Array  # the last moving link of each leg
    leg_length: float
    ahead: Array  # (3,): the way it faces, or 0 if its file does not follow the usual axes

    @cached_property
    def collider(self) -> Collider:
        return Collider(self.solids, self.pairs, self.linkage.pivots)

    @cached_property
    def scale(self) -> float:
        """How large a metre of the robot is."""
        return float(np.linalg.norm(self.base_frame[:3, 0]))

    @cached_property
    def floor(self) -> float:
        """The height of its lowest point at rest."""
        lows = [centres[:, 2].min() - radius for centres, radius in (solid.balls for solid in self.solids)]
        return float(min(lows or self.tails[:, 2]))

    @cached_property
    def speed_limits(self) -> Array:
        """The file's, or else what is usual for a robot of this size."""
        usual = _FROUDE_SPEED * np.sqrt(9.81 * self.scale / self.leg_length)
        stated = self.linkage.speeds
        return np.where(np.isfinite(stated), stated, np.where(self.linkage.slides, _SLIDE_SPEED, usual))

    @property
    def foot_reaches(self) -> Array:
        """(feet, 3): from each one's pivot to its tip."""
        return (self.tails - self.linkage.pivots)[self.feet]

    def sole(self, link: int) -> Array:
        """The collider's balls at the end of this link."""
        collider, reach = self.collider, self.tails[link] - self.linkage.pivots[link]
        near = rot.length(collider.ball_offsets - reach) < _SOLE * self.leg_length + collider.ball_radii
        return np.flatnonzero((collider.ball_links == link) & near)

    def moved(self, moves: Array) -> Robot:
        """At rest where `moves` takes it: (4, 4), or one for each link."""
        moves = np.broadcast_to(moves, (len(self.linkage), 4, 4))
        centres, tails = (rot.rotate(moves[:, :3, :3], at) + moves[:, :3, 3] for at in (self.centres, self.tails))
        return replace(
            self,
            linkage=self.linkage.moved(moves),
            base_frame=moves[self.base] @ self.base_frame,
            solids=tuple(solid.moved(moves[solid.link]) for solid in self.solids),
            centres=centres,
            tails=tails,
            ahead=moves[0, :3, :3] @ self.ahead,
            leg_length=self.leg_length * float(np.linalg.norm(moves[0, :3, 0])),
        )

    def to_json(self) -> str:
        """Saved files hold this, so its keys never change."""

        def plain(value: Any) -> Any:
            if isinstance(value, np.ndarray | np.generic):
                return (value.astype(float).round(8) if value.dtype.kind == "f" else value).tolist()
            return {name: getattr(value, name) for name in value.__dataclass_fields__}

        return json.dumps(self, default=plain, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> Robot:
        def typed(stored: dict[str, Any]) -> dict[str, Any]:
            lists = {name: value for name, value in stored.items() if isinstance(value, list) and name != "solids"}
            return stored | {
                name: tuple(rows) if name.endswith("names") else np.array(rows) for name, rows in lists.items()
            }

        stored = typed(json.loads(text))
        solids = [typed(solid) for solid in stored["solids"]]
        for solid in solids:
            solid["hull"] = solid["hull"].reshape(-1, 3)
        stored |= {name: stored[name].astype(int) for name in ("pairs", "feet")}
        stored |= {"linkage": Linkage(**typed(stored["linkage"])), "solids": tuple(Solid(**solid) for solid in solids)}
        return Robot(**stored)
