"""Sample files, for tests that are not about importing. A pack takes seconds to import, so that is done once."""

import tempfile
from dataclasses import replace
from pathlib import Path

import bpy

from motion2motion.scene.files import import_file

_kept = {}


def imported(path, scene, retime=True):
    """As `import_file`, but appended from a .blend of the first import at this frame rate."""
    key = path, retime, scene.render.fps, scene.render.fps_base
    with tempfile.TemporaryDirectory() as folder:
        blend = Path(folder, "sample.blend")
        if key not in _kept:
            _kept[key] = _saved(import_file(path, scene, retime), blend)
        content, collection, named = _kept[key]
        blend.write_bytes(content)
        known = set(bpy.data.user_map())
        with bpy.data.libraries.load(str(blend)) as (_, loaded):
            loaded.collections, loaded.objects = [collection], list(named.armatures)
            loaded.actions = [entry.action for entry in named.file_actions]
    bpy.data.batch_remove(set(bpy.data.libraries) - known)
    scene.collection.children.link(loaded.collections[0])
    rigs, file_actions = dict(zip(named.armatures, loaded.objects, strict=True)), []
    for entry, action in zip(named.file_actions, loaded.actions, strict=True):
        action.name, action.use_fake_user = entry.name, True
        file_actions.append(replace(entry, rig=rigs[entry.rig], action=action))
    bpy.context.view_layer.update()
    brought = list(set(bpy.data.user_map()) - known)
    return replace(named, armatures=loaded.objects, rig=rigs[named.rig], file_actions=file_actions, brought=brought)


def _saved(file, blend):
    """The .blend's bytes, its collection's name, and `file` with names in place of its data, which is removed."""
    bpy.data.libraries.write(str(blend), set(file.brought))
    collection = file.rig.users_collection[0].name
    file_actions = [replace(entry, rig=entry.rig.name, action=entry.action.name) for entry in file.file_actions]
    named = replace(file, armatures=[rig.name for rig in file.armatures], rig=file.rig.name, file_actions=file_actions)
    file.remove()
    return blend.read_bytes(), collection, named
