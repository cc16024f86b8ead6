"""`core` knows nothing of Blender, or of the packages above it."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def imports_of(path):
    package = ".".join(["motion2motion", *path.parent.relative_to(ROOT).parts])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_core_imports_only_itself_numpy_and_the_standard_library():
    imported = {(path.name, name) for path in (ROOT / "core").rglob("*.py") for name in imports_of(path)}
    assert ("steps.py", "contextlib.closing") in imported
    allowed = {"numpy", *sys.stdlib_module_names}
    outside = {(file, name) for file, name in imported if name.partition(".")[0] not in allowed}
    assert outside
    assert not {(file, name) for file, name in outside if not name.startswith("motion2motion.core.")}


def test_each_folder_of_core_imports_only_those_before_it():
    order = ["maths", "rig", "robot", "anatomy", "motion", "people", "solver", "live", "pairing", "review", "viewport"]
    assert {path.parent.name for path in (ROOT / "core").glob("*/__init__.py")} == set(order)
    uses = {
        (folder, name.split(".")[2], path.name)
        for folder in order
        for path in (ROOT / "core" / folder).rglob("*.py")
        for name in imports_of(path)
        if name.startswith("motion2motion.core.")
    }
    assert ("solver", "anatomy", "plan.py") in uses
    assert not {use for use in uses if use[1] in order[order.index(use[0]) + 1 :]}
