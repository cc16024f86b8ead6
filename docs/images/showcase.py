"""Makes the README's picture. It runs four commands at the default settings, and films the files that they write.

.venv/bin/pip install -e ".[test]" pillow
.venv/bin/python docs/images/showcase.py ../shared docs/images/showcase.webp
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from math import radians
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector
from PIL import Image, ImageDraw, ImageFont  # type: ignore[import-not-found, unused-ignore]

from motion2motion.cli import start_blender
from motion2motion.scene.animation.actions import assign
from motion2motion.scene.files import Imported, import_file

FPS, SECONDS = 20, 6.5
SCENE_FPS = 30
PANEL_SIZE, GUTTER = (440, 270), 4  # pixels
VIEW = Euler((radians(80), 0, 0))
PAPER, CLAY, STEEL, INK = (0.80, 0.82, 0.85, 1), (0.22, 0.29, 0.40, 1), (0.17, 0.16, 0.15, 1), "#20262f"
AMBIENT = 0.45  # every surface emits this share of its colour, which lights the shadows with no noise
COMMAND = (sys.executable, "-m", "motion2motion.cli")

PERSON, DANCER = "data/mesh2motion/human-base-animations.glb", "data/mesh2motion/human-addon-animations.glb"
VMC_NAMES = {
    "pelvis": "Hips", "spine_01": "Spine", "spine_02": "Chest", "spine_03": "UpperChest", "neck_01": "Neck",
    "head": "Head",
} | {
    f"{bone}_{side[0].lower()}": side + name
    for side in ("Left", "Right")
    for bone, name in (
        ("clavicle", "Shoulder"), ("upperarm", "UpperArm"), ("lowerarm", "LowerArm"), ("hand", "Hand"),
        ("thigh", "UpperLeg"), ("calf", "LowerLeg"), ("foot", "Foot"), ("ball", "Toes"),
    )
}  # fmt: skip


@dataclass(frozen=True)
class Panel:
    title: str
    command: str
    source: str
    clips: tuple[str, ...]  # played in this order
    target: str
    output: str
    height: float  # of the target at rest, in metres. The source is 1.8
    turn: float  # degrees from facing the camera
    view_width: float  # metres
    places: tuple[float, float] = (-0.95, 0.85)  # of the source and the target, from the middle of the view


PANELS = (
    Panel(
        "A creature's set of clips", "batch",
        PERSON, ("Walk_Loop", "Sprint_Loop", "Sprint_Loop", "Punch_Cross", "Death01"),
        "data/mesh2motion/fox-animations.glb", "fox.glb", 1.1, 52, 5.2, (-0.85, 1.35),
    ),
    Panel(
        "From person to person", "transfer",
        DANCER, ("Dance Reach Hip",), "data/quaternius/Alien.fbx", "alien.glb", 1.8, 15, 4.8,
    ),
    Panel(
        "A live avatar", "live",
        DANCER, ("Dance Body Roll",), "data/mesh2motion/kaiju-animations.glb", "kaiju.glb", 1.7, -10, 4.8, (-1.35, 0.6),
    ),
    Panel(
        "A robot's joint angles", "transfer",
        DANCER, ("Dance Charleston",), "robots/data/unitree_g1/g1.xml", "g1.csv", 1.75, 20, 4.4,
    ),
)  # fmt: skip


def new_scene() -> bpy.types.Scene:
    start_blender()
    bpy.context.scene.render.fps = SCENE_FPS
    return bpy.context.scene


def perform(panel: Panel, shared: Path, files: list[str]) -> None:
    """Sends the source to the port that `motion2motion live` opens, as a tracker would."""
    sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
    tracker, source = import_module("vmc_stream"), import_file(shared / panel.source, new_scene())
    assign(source.rig, action := source.action(panel.clips[0]))
    poses = tracker.poses_of(source.rig, range(*map(round, action.frame_range)), VMC_NAMES)
    with subprocess.Popen([*COMMAND, "live", "--port", "0", *files], stdout=subprocess.PIPE, text=True) as listener:
        for line in listener.stdout or ():
            print(line, end="")
            if ready := re.match(r"Listening on port (\d+)", line):
                for datagrams in tracker.datagrams(poses, SCENE_FPS):
                    tracker.send(int(ready[1]), *datagrams)
                    time.sleep(1 / SCENE_FPS)
    if listener.returncode:
        raise subprocess.CalledProcessError(listener.returncode, listener.args)


def solve(panel: Panel, shared: Path, folder: Path) -> None:
    files = ["--target", str(shared / panel.target), "--output", str(folder / panel.output)]
    if panel.command == "live":
        perform(panel, shared, files)
        return
    clips = ",".join(panel.clips)
    choice = ["--only", clips, "--names", "{clip}"] if panel.command == "batch" else ["--source-action", clips]
    subprocess.run([*COMMAND, panel.command, "--source", str(shared / panel.source), *choice, *files], check=True)


def add(data: bpy.types.ID | None) -> bpy.types.Object:
    item = bpy.data.objects.new("Stage", data)
    bpy.context.scene.collection.objects.link(item)
    return item


def paint(colour: tuple[float, ...]) -> bpy.types.Material:
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = colour
    return material


def make_matte(material: bpy.types.Material) -> None:
    material.use_nodes = True
    tree = material.node_tree
    inputs = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED").inputs
    inputs["Emission Color"].default_value = inputs["Base Color"].default_value
    for link in inputs["Base Color"].links:
        tree.links.new(link.from_socket, inputs["Emission Color"])
    for name, value in (("Emission Strength", AMBIENT), ("Alpha", 1), ("Metallic", 0), ("Specular IOR Level", 0)):
        inputs[name].default_value = value
    material.cycles.emission_sampling = "NONE"


def meshes_of(file: Imported) -> list[bpy.types.Object]:
    return [item for item in file.rig.children_recursive if item.type == "MESH" and not item.hide_render]


def repaint(file: Imported, colour: tuple[float, ...]) -> None:
    material = paint(colour)
    for item in meshes_of(file):
        item.data.materials.clear()
        item.data.materials.append(material)


def place(file: Imported, height: float, across: float, turn: float) -> None:
    """Scales the character to this height and stands it on its side of the view. It keeps its own floor."""
    file.rig.data.pose_position = "REST"
    bpy.context.view_layer.update()
    heights = [(item.matrix_world @ Vector(corner)).z for item in meshes_of(file) for corner in item.bound_box]
    file.rig.data.pose_position = "POSE"
    stand, top = add(None), file.rig
    while top.parent:
        top = top.parent
    top.parent = stand
    stand.matrix_world = Matrix.LocRotScale(
        (across, 0, 0), Euler((0, 0, radians(turn))), (height / np.ptp(heights),) * 3
    )


def build_stage(scene: bpy.types.Scene, view_width: float) -> None:
    floor = bpy.data.meshes.new("Floor")
    floor.from_pydata([(-60, -60, 0), (60, -60, 0), (60, 60, 0), (-60, 60, 0)], [], [(0, 1, 2, 3)])
    floor.materials.append(paint(PAPER))
    add(floor)
    for material in bpy.data.materials:
        make_matte(material)
    sun = add(bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle, sun.rotation_euler = 2.5, 0, (radians(36), radians(-20), 0)
    camera = scene.camera = add(bpy.data.cameras.new("Camera"))
    camera.data.type, camera.data.ortho_scale, camera.rotation_euler = "ORTHO", view_width, VIEW
    camera.location = Vector((0, 0, 0.22 * view_width)) + VIEW.to_matrix() @ Vector((0, 0, 30))
    for item in scene.objects:
        item.visible_diffuse = item.visible_glossy = item.type == "LIGHT"  # no bounced light

    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 4, False, 1.2
    scene.cycles.max_bounces, scene.cycles.use_light_tree, scene.cycles.use_adaptive_sampling = 0, False, False
    scene.render.resolution_x, scene.render.resolution_y = PANEL_SIZE
    scene.render.dither_intensity, scene.view_settings.view_transform = 0, "Standard"
    scene.render.image_settings.file_format = "BMP"


def set_scene(panel: Panel, shared: Path, folder: Path) -> tuple[Imported, Imported]:
    scene = new_scene()
    source = import_file(shared / panel.source, scene)
    repaint(source, CLAY)
    robot = import_file(shared / panel.target, scene) if panel.output.endswith(".csv") else None
    result = import_file(folder / panel.output, scene)
    if robot:  # the joint angles were read onto a copy of it
        bpy.data.batch_remove(meshes_of(robot))
        repaint(result, STEEL)
    place(source, 1.8, panel.places[0], panel.turn)
    place(result, panel.height, panel.places[1], panel.turn)
    build_stage(scene, panel.view_width)
    return source, result


def timeline(panel: Panel, source: Imported) -> list[tuple[str, float]]:
    """The clip and its frame, for each frame of the picture. One clip repeats, and a set holds its last pose."""
    lengths = [round(np.ptp(source.action(clip).frame_range) * FPS / SCENE_FPS) for clip in panel.clips]
    shots = [
        (clip, 1 + number * SCENE_FPS / FPS)
        for clip, length in zip(panel.clips, lengths, strict=True)
        for number in range(length)
    ]
    count = round(SECONDS * FPS)
    return (shots + (shots[-1:] if len(panel.clips) > 1 else shots) * count)[:count]


def still(panel: Panel, figures: tuple[Imported, Imported], clip: str, frame: float, folder: Path) -> Image.Image:
    scene = bpy.context.scene
    for file in figures:
        assign(file.rig, file.find(clip) or next(iter(file.actions.values())))
    scene.frame_set(int(frame), subframe=frame % 1)
    scene.render.filepath = str(folder / "still.bmp")
    bpy.ops.render.render(write_still=True)
    image = Image.open(scene.render.filepath).convert("RGB")
    draw, small = ImageDraw.Draw(image), ImageFont.load_default(13)
    draw.text((12, 8), panel.title, INK, ImageFont.load_default(19))
    draw.text((PANEL_SIZE[0] - 12, 13), f"motion2motion {panel.command}", INK, small, "ra")
    for across, label in zip(panel.places, (f"Source: {re.split('_|0', clip)[0]}", "Result"), strict=True):
        draw.text(((0.5 + across / panel.view_width) * PANEL_SIZE[0], PANEL_SIZE[1] - 7), label, INK, small, "ms")
    return image


def film(panel: Panel, shared: Path, folder: Path) -> list[Image.Image]:
    figures = set_scene(panel, shared, folder)
    shots = timeline(panel, figures[0])
    stills = {shot: still(panel, figures, *shot, folder) for shot in dict.fromkeys(shots)}
    return [stills[shot] for shot in shots]


def save(films: list[list[Image.Image]], path: Path) -> None:
    """Two panels abreast. With no key frames (`kmax`), what stays still is stored once."""
    (width, height), frames = PANEL_SIZE, []
    for stills in zip(*films, strict=True):
        frames.append(Image.new("RGB", (2 * width + GUTTER, 2 * height + GUTTER), "white"))
        for number, image in enumerate(stills):
            frames[-1].paste(image, (number % 2 * (width + GUTTER), number // 2 * (height + GUTTER)))
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=1000 // FPS, loop=0, quality=68, method=4, kmax=0
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder of sample rigs")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for panel in PANELS:
            solve(panel, arguments.shared, Path(folder))
        save([film(panel, arguments.shared, Path(folder)) for panel in PANELS], arguments.picture)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # the bpy wheel can hang at interpreter exit
