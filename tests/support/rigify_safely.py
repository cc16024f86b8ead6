"""Generating a Rigify rig corrupts the 4.2 wheel's memory: about one run in six crashes later, in any test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import control_rigs


def rigify(kind):
    """As `control_rigs.rigify`. On that wheel another process generates the rig."""
    if bpy.app.version >= (4, 3) or bpy.app.binary_path:
        return control_rigs.rigify(kind)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rig.blend")
        subprocess.run([sys.executable, __file__, kind, path], check=True, timeout=300)
        with bpy.data.libraries.load(str(path)) as (_, appended):
            appended.objects = [kind]
    (rig,) = appended.objects
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.context.view_layer.update()
    return rig


if __name__ == "__main__":
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.data.libraries.write(sys.argv[2], {control_rigs.rigify(sys.argv[1])})
    os._exit(0)
