"""Motion2Motion: move animation between skeletons that have nothing in common."""

import atexit
from importlib import import_module
from types import ModuleType

# Imported inside register(), so that `motion2motion.core` loads without Blender.
_PACKAGES = ("properties", "operators", "panels", "scene")


def _modules() -> list[ModuleType]:
    packages = [import_module(f".{name}", __package__) for name in _PACKAGES]
    return [import_module(f".{name}", package.__name__) for package in packages for name in package.REGISTERED]


def register() -> None:
    import bpy

    for module in _modules():
        for cls in getattr(module, "classes", ()):
            bpy.utils.register_class(cls)
        if hasattr(module, "register"):
            module.register()
    if not bpy.app.binary_path:  # as a Python module, Blender crashes or hangs at exit if a handler is left
        atexit.register(unregister)


def unregister() -> None:
    import bpy

    atexit.unregister(unregister)
    for module in reversed(_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
        for cls in reversed(getattr(module, "classes", ())):
            bpy.utils.unregister_class(cls)
