"""The live preview. The rest of the add-on uses only what is here."""

from __future__ import annotations

import bpy

from ..transfer.bands import Bands
from ..transfer.reaching import Miss
from . import handlers
from .live_session import LiveSession
from .manager import previews
from .session import check_editable
from .stash import detach_corrections

__all__ = [
    "bands",
    "catch_up_steps",
    "check_editable",
    "detach_corrections",
    "guarded",
    "is_free",
    "live_session_of",
    "misses",
    "note",
    "paused",
    "recording",
    "refresh",
    "shown_range",
    "start_recording",
    "stop",
]

stop, paused, catch_up_steps = previews.stop, previews.paused, previews.catch_up_steps
recording, start_recording = previews.recording, previews.start_recording
guarded = previews.guarded


def refresh(target: bpy.types.Object) -> None:
    """Bring the target's preview in line with its set-up. A change shows when Blender next evaluates the scene."""
    previews.refresh(target)
    handlers.wake()


def note(target: bpy.types.Object) -> str:
    """Why the target's preview is waiting, or has stopped."""
    return previews.notes.get(target.session_uid, "")


def shown_range(target: bpy.types.Object) -> tuple[int, int] | None:
    """The first and last frame of the clip that is previewed."""
    session = previews.sessions.get(target.session_uid)
    if session is None or session.is_live or not session.is_ready:
        return None
    return session.transfer.first, session.transfer.first + session.transfer.count - 1


def bands(target: bpy.types.Object) -> Bands | None:
    """Of the frames that are solved so far."""
    return previews.sessions[target.session_uid].transfer.notes.bands() if shown_range(target) else None


def is_free() -> bool:
    """Whether targets may be posed now: nothing is being sampled, saved or rendered."""
    return not (previews.is_suspended() or previews.is_rendering or bpy.app.is_job_running("RENDER"))


def live_session_of(target: bpy.types.Object) -> LiveSession | None:
    """If the target is ready to follow live input."""
    session = previews.sessions.get(target.session_uid)
    return session if isinstance(session, LiveSession) and session.can_show(target) else None


def misses(target: bpy.types.Object) -> list[Miss]:
    """The pins that are not reached, on the frames that are solved so far."""
    return previews.sessions[target.session_uid].transfer.reach.misses() if shown_range(target) else []
