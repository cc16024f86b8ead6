"""One target's port and performer. Undo frees Blender's data, so a listener keeps none."""

from __future__ import annotations

import math
import time
from enum import Enum, auto

import bpy

from ...core.live.performer import Performer
from ...core.live.receiver import Receiver, Sample, Signal
from ...core.maths import rotation as rot
from .. import preview
from ..animation.actions import scene_fps
from ..preview.live_session import LiveSession
from ..setup.examples import propose_examples
from .intake import SourcePose
from .performer_rig import PerformerRig
from .port import Port
from .setting_up import propose_pairs, take_performer

SETTLING_SECONDS = 0.15  # of frames show all the bones that a sender has, even if it loses some datagrams
_RATES = (30.0, 60.0)  # the scene's is kept within these, since a frame's look-ahead is a delay
_READING_SECONDS = (0.004, 0.04)  # at the most, on a tick that comes soon and on one after a slow redraw
_READING_SHARE = 0.1  # of the time since the last tick
_LONGEST_QUEUE = 0.5  # seconds: older frames are not shown late, but left out
_MOST_AT_ONCE = 1.0  # seconds: a take leaves none out, and gets this many on a tick
_PATIENCE_SECONDS = (1.0, 60.0)  # from one set-up to the next. It doubles, so that no sender can keep Blender at it
_OTHER_AVATAR = 0.1  # the share by which its bones' lengths differ


class Cue(Enum):
    """What is done to the performer's pose when a countdown ends."""

    CALIBRATE = auto()
    RECENTRE = auto()


def _avatar(sample: Sample) -> tuple[bytes, float]:
    """Its bones, and their lengths together."""
    return sample.sent.tobytes(), float(rot.length(sample.offsets[1:]).sum())


class Listener:
    def __init__(self, target: bpy.types.Object, scene: bpy.types.Scene, port: Port) -> None:
        self.port, self.scene_uid = port, scene.session_uid
        self.receiver = Receiver(min(max(scene_fps(scene), _RATES[0]), _RATES[1]))
        self.is_calibrated, self._read_at = False, time.monotonic()
        self._performer: tuple[Performer, PerformerRig] | None = None
        self._avatar: tuple[bytes, float] | None = None  # that the performer was built for
        self._unknown_since: float | None = None  # when frames of another avatar began to come
        self._was_tracked = False
        self._set_up_at, self._patience = -math.inf, _PATIENCE_SECONDS[0] / 2
        self._cue: tuple[Cue, float] | None = None  # and when it is due: never, while it waits for the performer
        self._cue_seconds = 0.0

    @property
    def source_uid(self) -> int | None:
        return self._performer[1].uid if self._performer else None

    @property
    def countdown(self) -> tuple[Cue, int] | None:
        """With the whole seconds that are left."""
        if self._cue is None:
            return None
        return self._cue[0], max(1, math.ceil(min(self._cue[1] - time.monotonic(), self._cue_seconds)))

    def give_cue(self, cue: Cue, seconds: float) -> None:
        """If the performer is lost at its start or its end, the countdown starts when they are back."""
        due = time.monotonic() + seconds if self.receiver.signal is Signal.GOOD else math.inf
        self._cue, self._cue_seconds = (cue, due), seconds

    def read(self) -> None:
        seconds = min(
            max(_READING_SHARE * (time.monotonic() - self._read_at), _READING_SECONDS[0]), _READING_SECONDS[1]
        )
        self.receiver.receive(self.port.datagrams(seconds), time.monotonic)
        self._read_at = time.monotonic()

    def needs_set_up(self) -> bool:
        """Whether the frames that come are of an avatar that the source was not built for."""
        if self.receiver.signal is Signal.WAITING or not self.receiver.due:
            return False
        bones, length = _avatar(self.receiver.newest())
        if self._avatar and self._avatar[0] == bones and math.isclose(self._avatar[1], length, rel_tol=_OTHER_AVATAR):
            self._unknown_since = None
            return False
        if time.monotonic() < self._set_up_at + self._patience:
            return False
        self._unknown_since = self._unknown_since or time.monotonic()
        return max(time.monotonic() - self._unknown_since, self.receiver.due / self.receiver.fps) > SETTLING_SECONDS

    def set_up(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        """Build the source, propose what the target lacks, and start its preview. What the user chose stays."""
        setup, sample = target.m2m, self.receiver.newest()
        with preview.paused():
            build, is_new = take_performer(target, scene, sample)
            if not setup.examples and (is_new or not setup.pairs):
                propose_examples(target, any_clip=True)
            if all(pair.is_proposed for pair in setup.pairs) and (is_new or not setup.pairs):
                propose_pairs(target, scene)
        self._performer = Performer(build, self.receiver.fps), PerformerRig(setup.source, build)
        self._avatar, self._unknown_since, self.is_calibrated = _avatar(sample), None, False
        setup.live = setup.preview = True
        self._set_up_at, self._patience = time.monotonic(), min(2 * self._patience, _PATIENCE_SECONDS[1])

    def drive(self, target: bpy.types.Object, session: LiveSession | None) -> bool:
        """Pose the source and the target with the frames that are due. Returns whether they have moved."""
        receiver, source = self.receiver, target.m2m.source
        if self._performer is None or not receiver.due or source.mode == "EDIT":
            return False
        if session is None or not session.recording:
            # The target stood still while a silence might have been a hiccup, so it eases out from there.
            is_just_lost = self._was_tracked and receiver.signal is not Signal.GOOD
            receiver.skip(max(0, receiver.due - (1 if is_just_lost else round(_LONGEST_QUEUE * receiver.fps))))
            self._follow_cue(self._performer[0], session)
        self._was_tracked = receiver.signal is Signal.GOOD
        if session is None or not receiver.due:
            receiver.skip(receiver.due)
            return False
        session.follow(target, self._poses(source, *self._performer))
        return True

    def _poses(self, source: bpy.types.Object, performer: Performer, rig: PerformerRig) -> list[SourcePose]:
        count = min(self.receiver.due, round(_MOST_AT_ONCE * self.receiver.fps))
        performances = [performer.pose(self.receiver.take()) for _ in range(count)]
        rig.show(source, performances[-1])
        return [rig.in_world(source, performance, self.receiver.fps) for performance in performances]

    def _follow_cue(self, performer: Performer, session: LiveSession | None) -> None:
        if self._cue is None or time.monotonic() < self._cue[1] < math.inf:
            return
        if self._cue[1] == math.inf or self.receiver.signal is not Signal.GOOD:
            self.give_cue(self._cue[0], self._cue_seconds)
            return
        if self._cue[0] is Cue.CALIBRATE:
            performer.calibrate(self.receiver.newest())
            self.is_calibrated = True
        else:
            performer.recentre(self.receiver.newest())
        self._cue = None
        self.receiver.skip(self.receiver.due - 1)
        if session is not None:
            session.transfer.restart()
