"""Builds and validates the extension zip with the `bpy` wheel, for those who have no Blender on their PATH."""

import argparse
import importlib.util
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def _extension_tool() -> Path:
    """What `blender --command extension` runs. It needs no running Blender."""
    spec = importlib.util.find_spec("bpy")
    if spec is None or spec.origin is None:
        sys.exit("The bpy wheel is not installed in this Python.")
    return next(Path(spec.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=ROOT / "dist", metavar="FOLDER")
    folder = parser.parse_args().output_dir
    folder.mkdir(parents=True, exist_ok=True)
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    archive = str(folder / f"{manifest['id']}-{manifest['version']}.zip")
    tool = [sys.executable, str(_extension_tool())]
    for arguments in (["build", "--source-dir", str(ROOT), "--output-filepath", archive], ["validate", archive]):
        if status := subprocess.call([*tool, *arguments]):
            sys.exit(status)


if __name__ == "__main__":
    main()
