"""The wheel and the zip describe the same product."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT, MANIFEST = (
    tomllib.loads((ROOT / name).read_text("utf-8")) for name in ("pyproject.toml", "blender_manifest.toml")
)


def packages_in(folder, name):
    yield name
    for marker in folder.glob("*/__init__.py"):
        yield from packages_in(marker.parent, f"{name}.{marker.parent.name}")


def test_the_wheel_lists_every_package():
    assert sorted(PROJECT["tool"]["setuptools"]["packages"]) == sorted(packages_in(ROOT, "motion2motion"))


def test_the_zip_and_the_wheel_have_one_name_version_and_licence():
    project = PROJECT["project"]
    assert (MANIFEST["id"], MANIFEST["version"]) == (project["name"], project["version"])
    assert MANIFEST["license"] == [f"SPDX:{project['license']}"]


def test_the_manual_names_this_versions_zip():
    for page in ("README.md", "docs/install.md"):
        named = re.findall(r"motion2motion-([\d.]+)\.zip", (ROOT / page).read_text("utf-8"))
        assert set(named) == {MANIFEST["version"]}, page
