"""`motion2motion live`: record a tracked performer onto one character."""

from __future__ import annotations

import argparse
import select
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import UserError
from ..core.live.performer import Performer
from ..core.live.receiver import Receiver, Sample
from ..core.live.vmc import MOST_EXPRESSIONS
from ..core.rig.armature import MAX_FRAMES
from ..core.solver.live import DELAY
from ..core.steps import finish
from ..scene.animation.actions import scene_fps
from ..scene.files.scratch import set_scene_fps
from ..scene.live.keeping import keep_take
from ..scene.live.listener import SETTLING_SECONDS
from ..scene.live.performer_rig import PerformerRig
from ..scene.live.port import DEFAULT_PORT, Port
from ..scene.live.setting_up import propose_pairs, take_performer
from ..scene.transfer.bake import play_alone
from ..scene.transfer.live import LiveTransfer
from . import output, setup

_FPS = 30.0
_SILENCE_SECONDS = 2.0  # end the take
_WAIT_SECONDS = 0.02  # at the most, for one datagram and for reading those that wait


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "live",
        help="record a VMC tracker onto a character",
        description="Record a VMC tracker onto a character, until two seconds of silence or Ctrl+C.",
    )
    setup.add_target_arguments(parser)
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, metavar="N", help="the UDP port; 0 is any free one")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="the file to write")
    output.add_export_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    output.check_output(options, [options.target, options.pairs, *options.example])
    with closing(Port(options.port)) as port:
        target, scene, live = setup.open_target(options), bpy.context.scene, LiveTransfer()
        target_fps, target_clips = scene_fps(scene), output.clips_of_target(target, options)
        output.check_robot(target, options)
        set_scene_fps(scene, _FPS)
        setup.set_examples(target, options, target_fps, any_clip=True)
        # A set-up that cannot work is refused now, and not after the performance.
        performer, rig = _set_up(target, Sample.stock(), options)
        finish(live.start_steps(target, scene))
        live.push(target, [rig.in_world(target.m2m.source, performer.pose(Sample.stock()), _FPS)])
        print(f"Listening on port {port.number} of this machine. Ctrl+C ends the take.", flush=True)
        samples = _receive(port)
    print(f"Recorded {len(samples)} frames.", flush=True)
    action = _perform(target, live, samples, options)
    play_alone(target, action)
    if target.m2m.delivery.review_after_bake:
        output.print_review(target, action)
    return output.write_output(target, [action], target_fps, options, target_clips)


def _set_up(target: bpy.types.Object, sample: Sample, options: argparse.Namespace) -> tuple[Performer, PerformerRig]:
    build, _ = take_performer(target, bpy.context.scene, sample)
    if options.pairs is not None:
        setup.set_pairs(target, options)
    elif all(pair.is_proposed for pair in target.m2m.pairs):
        propose_pairs(target, bpy.context.scene)
    return Performer(build, _FPS), PerformerRig(target.m2m.source, build)


def _receive(port: Port) -> list[Sample | None]:
    """Nothing else is done meanwhile, so no datagram is lost to a busy moment."""
    receiver = Receiver(_FPS)
    samples: list[Sample | None] = []
    with suppress(KeyboardInterrupt):
        while receiver.silence < _SILENCE_SECONDS and len(samples) < MAX_FRAMES:
            select.select([port], [], [], _WAIT_SECONDS)
            receiver.receive(port.datagrams(_WAIT_SECONDS), time.monotonic)
            if not receiver.silence:
                samples += [receiver.take() for _ in range(min(receiver.due, MAX_FRAMES - len(samples)))]
    if len(samples) < 2:
        raise UserError(f"No performance came on port {port.number}.")
    return samples


def _perform(
    target: bpy.types.Object, live: LiveTransfer, samples: list[Sample | None], options: argparse.Namespace
) -> bpy.types.Action:
    """Each frame is solved from those before it, as in the window."""
    tracked = [sample for sample in samples if sample is not None]
    performer, rig = _set_up(target, tracked[: round(SETTLING_SECONDS * _FPS) + 1][-1], options)
    print("Pairs:", *(f"  {pair.source_bone} -> {pair.target_bone}" for pair in target.m2m.pairs), sep="\n")
    live.hear(list(dict.fromkeys(name for sample in tracked for name in sample.face))[:MOST_EXPRESSIONS])
    scene = bpy.context.scene
    finish(live.start_steps(target, scene))
    live.restart()
    for number, sample in enumerate(samples + samples[-1:] * DELAY):
        live.record(number >= DELAY)
        if target.m2m.pins:
            scene.frame_set(scene.frame_start + number)
        live.push(target, [rig.in_world(target.m2m.source, performer.pose(sample), _FPS)])
    assert live.take is not None
    return keep_take(live.take, target, scene)[0]
