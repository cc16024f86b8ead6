"""`motion2motion demo`: a whole transfer that needs no outside files."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import bpy

from ..scene.demo import build_demo, frame_demo
from ..scene.demo.picture import render_picture
from ..scene.files import export
from ..scene.files.blend import save_blend
from ..scene.files.paths import check_writable
from ..scene.transfer.bake import bake
from .output import report_export


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "demo",
        help="transfer a walk between two built-in characters",
        description="Transfer a biped's curving walk to a quadruped, and write demo.blend, demo.glb and demo.png.",
    )
    parser.add_argument("--output", type=Path, default=Path("demo"), metavar="FOLDER", help='by default "demo"')
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    scene, folder = bpy.context.scene, options.output
    for name in ("demo.blend", "demo.glb", "demo.png"):
        check_writable(folder / name)
    target = build_demo(scene)
    action = bake(target, scene)
    scene.frame_set(scene.frame_start)
    for screen in bpy.data.screens:
        frame_demo(screen)
    save_blend(folder / "demo.blend")
    print(f'Wrote "{folder / "demo.blend"}". Open it in Blender and press Space.')
    status = report_export(export(target, [action], folder / "demo.glb", scene))
    render_picture(scene, folder / "demo.png")
    print(f'Wrote "{folder / "demo.png"}".')
    return status
