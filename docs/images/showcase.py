"""Renders the README's picture: four transfers at the default settings, as read back from their GLB exports.

    .venv/bin/python docs/images/showcase.py RIGS docs/images/showcase.jpg

RIGS holds the folders `mesh2motion` and `quaternius`, with the CC0 files that CASES names.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from math import radians
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

PANEL_WIDTH, PANEL_HEIGHT = 880, 440  # pixels
VIEW_WIDTH = 10.0  # metres across a panel
VIEW = Euler((radians(76), 0, 0))
TURN = Matrix.Rotation(radians(62), 4, "Z")  # a glTF character faces -Y: this shows it three-quarters on
PAPER, CLAY, INK = (0.80, 0.82, 0.85, 1), (0.22, 0.29, 0.40, 1), (0.02, 0.025, 0.04, 1)


@dataclass(frozen=True)
class Case:
    title: str
    source: str
    action: str
    target: str
    moments: tuple[float, ...]  # fractions of the clip
    bare: bool = False  # the target, an FBX file, is stripped of its actions first


PERSON, ACROBAT = "mesh2motion/human-base-animations.glb", "mesh2motion/human-addon-animations.glb"
STRIDE = (0, 0.25, 0.5, 0.75)
CASES = (
    Case("A walk onto a spider", PERSON, "Walk_Loop", "mesh2motion/spider-animations.glb", STRIDE),
    Case("A fall onto a horse", PERSON, "Death01", "mesh2motion/horse-animations.glb", (0, 0.3, 0.4, 1)),
    Case("A backflip onto a fox", ACROBAT, "Backflip", "mesh2motion/fox-animations.glb", (0.15, 0.3, 0.42, 0.55, 0.9)),
    Case("A run onto a rig with no animation", PERSON, "Sprint_Loop", "quaternius/Velociraptor.fbx", STRIDE, bare=True),
)


def without_actions(character: Path, copy: Path) -> Path:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(character), use_anim=False)
    for material in bpy.data.materials:  # the importer reads this file's materials as fully transparent
        material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 1
    bpy.ops.wm.save_as_mainfile(filepath=str(copy))
    return copy


def transfer(case: Case, rigs: Path, output: Path) -> None:
    target = without_actions(rigs / case.target, output.with_suffix(".blend")) if case.bare else rigs / case.target
    files = ["--source", str(rigs / case.source), "--target", str(target), "--output", str(output)]
    command = [sys.executable, "-m", "motion2motion.cli", "transfer", "--source-action", case.action]
    subprocess.run([*command, *files], check=True)


def vertices(mesh: bpy.types.Mesh) -> np.ndarray:
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    return points


def poses(file: Path, name: str | None, moments: tuple[float, ...]) -> list[list[bpy.types.Mesh]]:
    """The file's deformed meshes at each moment of the named action, or of its only one, in world space."""
    old_objects, old_actions = set(bpy.data.objects), set(bpy.data.actions)
    bpy.ops.import_scene.gltf(filepath=str(file), disable_bone_shape=True)
    objects, actions = set(bpy.data.objects) - old_objects, set(bpy.data.actions) - old_actions
    (action,) = (action for action in actions if name in (None, action.name))
    animation = next(item for item in objects if item.type == "ARMATURE").animation_data
    animation.action, animation.use_nla = action, False
    animation.action_slot = animation.action_suitable_slots[0]
    found = []
    for frame in np.interp(moments, (0, 1), action.frame_range):
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        graph = bpy.context.evaluated_depsgraph_get()
        skins = [item.evaluated_get(graph) for item in objects if item.type == "MESH"]
        meshes = [bpy.data.meshes.new_from_object(skin) for skin in skins]
        for mesh, skin in zip(meshes, skins, strict=True):
            mesh.transform(TURN @ skin.matrix_world)
        found.append(meshes)
    bpy.data.batch_remove(objects | actions)
    return found


def add(data: bpy.types.ID) -> bpy.types.Object:
    item = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def paint(colour: tuple[float, ...], glow: bool = False) -> bpy.types.Material:
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    tree = material.node_tree
    shader = tree.nodes.new("ShaderNodeEmission" if glow else "ShaderNodeBsdfDiffuse")
    shader.inputs["Color"].default_value = colour
    tree.links.new(shader.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    return material


def line_up(row: list[list[bpy.types.Mesh]], depth: float, height: float) -> None:
    """Spaces the poses across the view. They keep their height above the floor, and share one scale."""
    points = [np.concatenate([vertices(mesh) for mesh in meshes]) for meshes in row]
    low, high = np.array([p.min(0) for p in points]), np.array([p.max(0) for p in points])
    pitch = 0.94 * VIEW_WIDTH / len(row)
    scale = min(height / high[:, 2].max(), 1.02 * pitch / (high - low)[:, 0].max())
    for index, (meshes, middle) in enumerate(zip(row, scale * (low + high) / 2, strict=True)):
        for mesh in meshes:
            item = add(mesh)
            item.scale = (scale,) * 3
            item.location = ((index - (len(row) - 1) / 2) * pitch - middle[0], depth - middle[1], 0)


def stage(title: str) -> None:
    scene = bpy.context.scene
    floor = bpy.data.meshes.new("Floor")
    floor.from_pydata([(-60, -60, 0), (60, -60, 0), (60, 60, 0), (-60, 60, 0)], [], [(0, 1, 2, 3)])
    floor.materials.append(paint(PAPER))
    add(floor)

    sun = add(bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle, sun.rotation_euler = 2.2, radians(12), (radians(28), radians(-18), 0)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.5, 0.5, 0.5)

    camera = scene.camera = add(bpy.data.cameras.new("Camera"))
    camera.data.type, camera.data.ortho_scale, camera.rotation_euler = "ORTHO", VIEW_WIDTH, VIEW
    camera.location = Vector((0, 0, 2.0)) + VIEW.to_matrix() @ Vector((0, 0, 30))

    label = add(bpy.data.curves.new("Title", "FONT"))
    label.data.body, label.data.size, label.data.offset = title, 0.36, 0.003
    label.data.materials.append(paint(INK, glow=True))
    label.parent, label.location, label.visible_shadow = camera, (-4.78, 2.05, -1), False


def render(path: Path) -> np.ndarray:
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", 12, 2
    scene.cycles.denoising_prefilter = "FAST"
    scene.render.resolution_x, scene.render.resolution_y = PANEL_WIDTH, PANEL_HEIGHT
    scene.view_settings.view_transform, scene.render.filepath = "Standard", str(path)
    bpy.ops.render.render(write_still=True)
    return np.array(bpy.data.images.load(str(path)).pixels[:], np.float32).reshape(PANEL_HEIGHT, PANEL_WIDTH, 4)


def panel(case: Case, rigs: Path, folder: Path) -> np.ndarray:
    result = folder / "result.glb"
    transfer(case, rigs, result)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    source, clay = poses(rigs / case.source, case.action, case.moments), paint(CLAY)
    for meshes in source:
        for mesh in meshes:
            mesh.materials.clear()
            mesh.materials.append(clay)
    line_up(source, depth=8.9, height=1.7)
    line_up(poses(result, None, case.moments), depth=0, height=2.1)
    stage(case.title)
    return np.pad(render(folder / "panel.png"), ((3, 3), (3, 3), (0, 0)), constant_values=1)


def save(panels: list[np.ndarray], path: Path) -> None:
    """Writes the panels two abreast. Blender's pixel rows run upwards."""
    pixels = np.vstack([np.hstack(panels[first : first + 2]) for first in range(0, len(panels), 2)][::-1])
    image = bpy.data.images.new("Showcase", pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(pixels.ravel())
    image.file_format = "JPEG"
    image.save(filepath=str(path.resolve()), quality=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rigs", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        save([panel(case, arguments.rigs, Path(folder)) for case in CASES], arguments.picture)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # the bpy wheel can hang at interpreter exit
