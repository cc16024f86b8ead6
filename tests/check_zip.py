"""Installs the extension zip as a user would, and works with it. Set BLENDER_USER_RESOURCES first.

python tests/check_zip.py ZIP, or blender --background --python tests/check_zip.py -- ZIP
"""

import os
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import bpy

MODULE = "bl_ext.user_default.motion2motion"
BESIDE_THE_CODE = {"blender_manifest.toml", "LICENSE", "README.md"}
PACKAGES = {"__init__.py", "core", "operators", "panels", "properties", "scene"}


def handlers():
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    return [one for each in lists if isinstance(each, list) for one in each if one.__module__.startswith(MODULE)]


def main(archive):
    assert os.environ.get("BLENDER_USER_RESOURCES"), "This would install into your own Blender."
    names = set(zipfile.ZipFile(archive).namelist()) - BESIDE_THE_CODE
    assert {name.split("/")[0] for name in names} == PACKAGES
    assert not [name for name in names if not name.endswith((".py", "/"))]

    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    assert MODULE in bpy.context.preferences.addons
    assert "motion2motion" not in sys.modules

    bpy.ops.m2m.load_demo()
    scene = bpy.context.window_manager.windows[0].scene
    with bpy.context.temp_override(scene=scene), tempfile.TemporaryDirectory() as folder:
        target = scene.m2m.target
        bpy.ops.m2m.bake()
        scene.frame_set(scene.frame_end)
        assert target.pose.bones["Pelvis"].head.length > 2
        bpy.ops.m2m.export(filepath=f"{folder}/demo.fbx")
        bpy.ops.m2m.import_source(filepath=f"{folder}/demo.fbx")
        assert target.m2m.source.data.bones.keys() == target.data.bones.keys()

    bpy.ops.preferences.addon_disable(module=MODULE)
    assert not hasattr(bpy.types.Object, "m2m") and not handlers()
    bpy.ops.preferences.addon_enable(module=MODULE)
    assert len(target.m2m.pairs) == 6
    print(f"{Path(archive).name} installs and works in Blender {bpy.app.version_string}.", flush=True)


try:
    main(sys.argv[-1])
except Exception:
    traceback.print_exc()
    os._exit(1)  # the bpy wheels can hang as the interpreter shuts down
os._exit(0)
