"""The `motion2motion` command, on the same calls as the operators."""

from __future__ import annotations

import argparse
import gc
import os
import sys
import tomllib
import traceback
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from ..core.errors import UserError, within_memory

# Each module has `add_parser(commands)`, whose parser sets `run(options)`, which returns the exit status.
COMMANDS = (
    "demo",
    "transfer",
    "batch",
    "review",
    "live",
)
BAD_INPUT = 1
INTERNAL_ERROR = 70
INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        import bpy

        manifest = tomllib.loads(Path(__file__).parents[1].joinpath("blender_manifest.toml").read_text("utf-8"))
        print(f"motion2motion {manifest['version']}, on Blender {bpy.app.version_string}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="motion2motion", description="Move animation between skeletons that have nothing in common."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show this version and Blender's, and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f".{name}", __package__).add_parser(commands)
    return parser


def start_blender() -> None:
    import bpy  # isort: skip (it puts addon_utils on the path)
    import addon_utils

    from .. import register
    from ..scene.files.scratch import ADD_ONS

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    # Also stops the Python drivers of files that are appended, not opened.
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    for module, _ in ADD_ONS.values():
        if not addon_utils.check(module)[1]:
            addon_utils.enable(module, default_set=True)
    if not hasattr(bpy.types.Object, "m2m"):
        register()


def run(arguments: list[str]) -> int:
    """Run one command in this process, in place of the open file, and return its exit status."""
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    from ..scene.caveats import told_to
    from .output import warn

    source = getattr(options, "source", None)
    try:
        start_blender()
        with told_to(warn), within_memory(source.name if isinstance(source, Path) else arguments[0]):
            return int(options.run(options) or 0)
    except UserError as error:
        print(f"motion2motion: {error}", file=sys.stderr)
        return BAD_INPUT


def silence_blender() -> None:
    """Blender logs to file descriptor 1, so Python's output moves to a copy of it."""
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _load_commands() -> None:
    """Modules last as long as the process, so the garbage collector need never look at them."""
    gc.disable()
    for name in COMMANDS:
        import_module(f".{name}", __package__)
    gc.freeze()
    gc.enable()


def main() -> NoReturn:
    silence_blender()
    try:
        _load_commands()
        status = run(sys.argv[1:])
    except (KeyboardInterrupt, BrokenPipeError):
        status = INTERRUPTED
    except Exception:
        traceback.print_exc()
        status = INTERNAL_ERROR
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # The bpy wheels can crash or hang as the interpreter shuts down, which would hide the real status.
        os._exit(status)
