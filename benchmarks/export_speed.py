"""Times exports with their read-back, each beside its baseline in the same run: `python benchmarks/export_speed.py`"""

from timing import LINEAR, by_turns, exit_with, print_table  # isort: skip

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import bpy

import motion2motion

RELEASE_1 = "071bb22"
FRAMES, CLIP_FRAMES, CLIPS = 2000, 60, 5
REPEATS = 3
OUTPUTS = ((".glb", "GODOT"), (".fbx", "UNITY"), (".bvh", "GENERIC"))


def save_scene(path, frames, clips):
    """The skinned horse of the other benchmarks, with this many bakes."""
    from scenes import horse_scene

    scene = horse_scene(frames, skinned=True).users_scene[0]
    with redirect_stdout(io.StringIO()):
        bpy.ops.m2m.bake()
        for _ in range(clips - 1):
            scene.m2m.target.animation_data.action.copy().use_fake_user = True
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def export_once(blend, suffix, preset):
    """Through the public operator, so that any release can be timed. It first loads the exporters, on the demo."""
    options = {"filepath": str(Path(blend).with_suffix(suffix)), "preset": preset, "force": True}
    bpy.ops.m2m.load_demo()
    bpy.context.scene.m2m.target.m2m.preview = False
    bpy.ops.m2m.bake()
    bpy.ops.m2m.export(**options)
    bpy.ops.wm.open_mainfile(filepath=blend)
    start = time.process_time()
    assert bpy.ops.m2m.export(**options) == {"FINISHED"}
    print(f"\nseconds {time.process_time() - start}")


def seconds(code, *arguments):
    """Of processor time, in a process of its own, with the package that is in the folder `code`."""
    command = [sys.executable, __file__, "--once", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(code)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.rpartition("\nseconds ")[2].split()[0])


def rows(folder):
    checkout, now, before = Path(__file__).resolve().parents[1], folder / "now", folder / "before"
    archive = subprocess.check_output(["git", "-C", checkout, "archive", "--prefix", "motion2motion/", RELEASE_1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as release:
        release.extractall(before, filter="data")
    now.mkdir()
    (now / "motion2motion").symlink_to(checkout)
    long = save_scene(folder / "long.blend", FRAMES, 1)
    for suffix, preset in OUTPUTS:
        label = f"{FRAMES:,} frames to {suffix} for {preset.title()}, against release 1"
        yield (
            label,
            *by_turns(*(partial(seconds, code, long, suffix, preset) for code in (now, before)), repeats=REPEATS),
            1 / 3,
        )
    many, few = (save_scene(folder / f"{count}.blend", CLIP_FRAMES, count) for count in (10 * CLIPS, CLIPS))
    label = f"{10 * CLIPS} clips to .fbx, against {CLIPS}"
    yield (
        label,
        *by_turns(*(partial(seconds, now, blend, ".fbx", "UNITY") for blend in (many, few)), repeats=REPEATS),
        LINEAR,
    )


def main():
    motion2motion.register()
    if sys.argv[1:2] == ["--once"]:
        export_once(*sys.argv[2:])
        return 0
    with tempfile.TemporaryDirectory() as folder:
        return print_table(rows(Path(folder)))


exit_with(main)
