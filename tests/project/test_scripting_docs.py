"""The examples in docs/scripting.md do what they say, and the names that it calls public exist."""

import re
import runpy
import tempfile
from pathlib import Path

import bpy

from motion2motion.core.review.findings import TITLES
from motion2motion.scene.files import import_file

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "scripting.md").read_text(encoding="utf-8")


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = tmp_path / "examples.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), encoding="utf-8")
    folder = runpy.run_path(str(script))["folder"]
    printed = capsys.readouterr().out
    for line in ("Verdict: PASS", "Curved Walk -> Dog Curved Walk", "['dog.glb', 'report.html']", "Choose a source"):
        assert line in printed
    assert import_file(folder / "dog.glb", bpy.context.scene).find("Dog Curved Walk")


def test_the_public_names_exist():
    def inside(owner, name):
        return owner.properties[name].fixed_type

    setup, review = inside(bpy.types.Object.bl_rna, "m2m"), inside(bpy.types.Action.bl_rna, "m2m_review")
    owners = {
        f"`target.m2m.{name}`": inside(setup, name)
        for name in ("clips", "examples", "pairs", "pins", "ranges", "delivery")
    }
    owners |= {"`target.m2m`": setup, "`action.m2m_review`": review, "A finding": inside(review, "findings")}
    owners["`target.m2m_export.clips`"] = inside(inside(bpy.types.Object.bl_rna, "m2m_export"), "clips")
    owners["`target.m2m.delivery.clips`"] = inside(inside(setup, "delivery"), "clips")
    rows = dict(re.findall(r"^\| (.+?) \| (.+) \|$", PAGE, re.MULTILINE))
    for title, owner in owners.items():
        names = set(re.findall(r"`([a-z_]+)`", rows[title]))
        assert names and names <= set(owner.properties.keys()), title
    for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", " ".join(rows)):
        known = getattr(bpy.ops.m2m, name).get_rna_type().properties.keys()
        assert set(re.findall(r"\w+", arguments)) <= set(known), name


def test_every_check_is_documented():
    page = (DOCS / "review.md").read_text(encoding="utf-8")
    assert [check for check in TITLES if f"`{check}`" not in page] == []
