"""A scene of our own for Blender's importers and exporters, which change mode, selection and frame rate."""

from __future__ import annotations

import gc
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from operator import attrgetter
from typing import Any

import bpy

from ...core.errors import UserError

# Each format's add-on: its module, and its name in the preferences.
ADD_ONS = {
    "bvh": ("io_anim_bvh", "BioVision Motion Capture (BVH) format"),
    "fbx": ("io_scene_fbx", "FBX format"),
    "gltf": ("io_scene_gltf2", "glTF 2.0 format"),
}
_INTERFACE_DATA = {"all_ids", "screens", "window_managers", "workspaces"}


def set_scene_fps(scene: bpy.types.Scene, fps: float) -> None:
    scene.render.fps = max(1, round(fps))
    scene.render.fps_base = scene.render.fps / fps


def _all_data() -> Iterator[bpy.types.ID]:
    for field in bpy.data.bl_rna.properties:
        if field.type == "COLLECTION" and field.identifier not in _INTERFACE_DATA:
            yield from getattr(bpy.data, field.identifier)


class NewData:
    """Tells which data-blocks were made after it was."""

    def __init__(self) -> None:
        self._known = {block.session_uid for block in _all_data()}

    def blocks(self, kind: type = bpy.types.ID) -> list[bpy.types.ID]:
        return [block for block in _all_data() if block.session_uid not in self._known and isinstance(block, kind)]


def remove_data(blocks: Iterable[bpy.types.ID]) -> None:
    """Delete those that still exist. Shape keys go with their mesh."""
    alive = []
    for block in blocks:
        with suppress(ReferenceError):
            if block.session_uid and not isinstance(block, bpy.types.Key):
                alive.append(block)
    bpy.data.batch_remove(alive)


@contextmanager
def removed_on_error() -> Iterator[NewData]:
    new = NewData()
    try:
        yield new
    except BaseException:
        remove_data(new.blocks())
        raise


@contextmanager
def removed_afterwards() -> Iterator[NewData]:
    new = NewData()
    try:
        yield new
    finally:
        remove_data(new.blocks())


def current_window() -> bpy.types.Window:
    """There is one even in the background, though not always in the context."""
    windows = bpy.context.window_manager.windows
    return next((window for window in windows if window == bpy.context.window), windows[0])


def clear_context_owner() -> None:
    """Before 4.5, reading `context.layer_collection`, as Rigify does, marks the context as owned by the scene.

    Once another file is opened, setting `context.window.scene`, as the glTF exporter does, writes to freed memory.
    Reading it again with no scene takes the mark off.
    """
    if bpy.app.version < (4, 5):
        layer = bpy.context.view_layer
        layer.update()
        with bpy.context.temp_override(scene=None, view_layer=layer):
            bpy.context.layer_collection  # noqa: B018


@contextmanager
def scratch_scene(fps: float) -> Iterator[bpy.types.Scene]:
    """An empty scene, current for the duration. What was made in it outlives it."""
    window = current_window()
    home, layer = window.scene, window.view_layer
    # A scene with no camera throws every viewport out of its camera view.
    views = [area.spaces.active for area in window.screen.areas if area.type == "VIEW_3D"]
    outlooks = [(view, view.camera, view.region_3d.view_perspective) for view in views]
    scratch = bpy.data.scenes.new("Motion2Motion Files")
    set_scene_fps(scratch, fps)
    try:
        # Operators find the active object through the window, so overriding the context is not enough.
        window.scene = scratch
        with bpy.context.temp_override(window=window, scene=scratch, view_layer=scratch.view_layers[0]):
            clear_context_owner()
            yield scratch
    finally:
        window.scene = home
        window.view_layer = layer
        bpy.data.scenes.remove(scratch)
        for view, camera, perspective in outlooks:
            if view.camera != camera:
                view.camera = camera
            view.region_3d.view_perspective = perspective


@contextmanager
def editing(rig: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """The edit bones of a rig that is in the current scratch scene."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield rig.data.edit_bones
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")


@contextmanager
def silenced() -> Iterator[None]:
    """Blender's operators print their progress, the names of drafts, and warnings about what is mended next."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield


@contextmanager
def without_collecting() -> Iterator[None]:
    """An importer makes millions of small objects, and looking for cycles among them takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def check_enabled(name: str) -> None:
    group, file_format = name.split(".")
    if file_format not in dir(getattr(bpy.ops, group)):
        raise UserError(f'Enable the add-on "{ADD_ONS[file_format][1]}" in Edit > Preferences > Add-ons.')


def run_file_operator(name: str, failure: str, **options: Any) -> None:
    """Run an importer or exporter such as "import_scene.fbx" silently."""
    check_enabled(name)
    operator = attrgetter(name)(bpy.ops)
    try:
        with silenced():
            outcome = operator(**options)
    except RuntimeError as error:
        if _cause(error) == "KeyboardInterrupt":  # Blender turns whatever an operator raises into a report
            raise KeyboardInterrupt from None
        if "MemoryError" in _cause(error):
            raise MemoryError from None
        raise UserError(f"{failure} ({_cause(error)}).") from error
    if "FINISHED" not in outcome:
        raise UserError(f"{failure}.")


def _cause(error: RuntimeError) -> str:
    """The last line of an operator's report, which may be a whole traceback."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
    return lines[-1].removeprefix("Error: ").strip().rstrip(".")[:200] if lines else "no reason given"
