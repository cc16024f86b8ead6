"""Every reader of the project's own, on files that are cut, flipped and spliced: a result or a sentence."""

import json
import random
import struct
import tracemalloc
import zipfile
from contextlib import suppress

import bpy
import numpy as np
import pytest
import rigs
from fbx_text import as_text
from sample_files import bvh, new_file
from test_fbx_curves import CUBIC, LINEAR, keyed_file
from test_generated import played, smpl
from test_vrm import vrm

from motion2motion.core.errors import UserError
from motion2motion.scene.files import import_file
from motion2motion.scene.files.importers import fbx_rewriting, smpl_skeleton
from motion2motion.scene.files.importers import smpl as smpl_reader
from motion2motion.scene.files.scratch import NewData

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::motion2motion.scene.caveats.Caveat")]
SPLICED = [b"-1", b"1e999", b"nan", b"{", b"}", b'"', b"\\ud83d", b"\0", b"\xff", b"null", b"[]", b"9" * 30, b"\r"]


def damaged(whole, count, near=400):
    """Half of the damage is near the ends, where headers and directories are."""
    draw = random.Random(7)
    for number in range(count):
        at = draw.randrange(len(whole)) if number % 2 else draw.randrange(-near, near) % len(whole)
        before, after = whole[:at], whole[at + 1 :]
        yield draw.choice(
            [
                before,
                before + bytes([whole[at] ^ 1 << draw.randrange(8)]) + after,
                before + bytes([draw.randrange(256)]) + after,
                before + draw.choice(SPLICED) + after,
                before + after[draw.randrange(40) :],
            ]
        )


def sample(path):
    if path.suffix == ".bvh":
        path.write_text(bvh()[0])
    elif path.suffix == ".npz":
        np.savez_compressed(path, **np.load(smpl(path)))
    elif path.suffix == ".npy":
        np.save(path, rigs.places(played(smpl(path.with_suffix(".npz"))))[:3])
    else:
        vrm(path, "VRM" if path.suffix == ".vrm" else "VRMC_vrm_animation")
    return path.read_bytes()


@pytest.mark.parametrize("suffix", [".bvh", ".npz", ".npy", ".vrm", ".vrma"])
def test_a_damaged_clip_is_read_or_refused_in_a_sentence(suffix, tmp_path):
    path, refused = tmp_path / f"take{suffix}", 0
    whole, scene = sample(path), new_file()
    for data in damaged(whole, 60):
        path.write_bytes(data)
        new = NewData()
        try:
            import_file(path, scene).remove()
        except UserError as error:
            refused += 1
            assert path.name in str(error) and "\n" not in str(error)
        assert not new.blocks()
    assert refused > 10


def test_no_bit_of_an_archives_directory_ends_in_a_traceback(tmp_path):
    path = tmp_path / "take.npz"
    np.savez(path, poses=np.zeros((2, 3 * len(smpl_skeleton.BODY))))
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        start, said = archive.start_dir, set()
    for at, bit in np.ndindex(len(whole) - start, 8):
        path.write_bytes(whole[: start + at] + bytes([whole[start + at] ^ 1 << bit]) + whole[start + at + 1 :])
        try:
            smpl_reader._load(path)
        except UserError as error:
            said.add(str(error))
    assert {'"take.npz" has a password, or is damaged.', '"take.npz" is cut off, damaged or not an .npz file.'} <= said


@pytest.mark.parametrize("rewrite", [fbx_rewriting.rewrite_binary, fbx_rewriting.rewrite_text])
def test_a_damaged_fbx_file_is_rewritten_refused_or_left_to_blender(rewrite, tmp_path):
    path, rewritten = keyed_file(tmp_path, CUBIC), 0
    whole = as_text(path).encode() if rewrite is fbx_rewriting.rewrite_text else path.read_bytes()
    for data in damaged(whole, 30):
        path.write_bytes(data)
        with suppress(UserError):
            rewritten += rewrite(path, tmp_path / "copy.fbx") is not None
    assert rewritten


@pytest.mark.every_blender
def test_a_damaged_count_in_an_fbx_file_is_refused_before_memory_is_taken_for_it(tmp_path):
    path = keyed_file(tmp_path, LINEAR)
    whole = path.read_bytes()
    count = whole.index(b"GlobalSettings") - 9
    path.write_bytes(whole[:count] + struct.pack("<I", 10**7) + whole[count + 4 :])
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match='"keyed.fbx" is cut off, damaged or not FBX'):
            import_file(path, new_file())
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_damaged_pairs_file_is_read_or_refused_in_a_sentence(tmp_path):
    _, target = rigs.person_and_beast(cycles=1)
    path, refused = tmp_path / "pairs.json", 0
    bpy.ops.m2m.save_pairs(filepath=str(path))
    for data in damaged(path.read_bytes(), 300):
        path.write_bytes(data)
        try:
            bpy.ops.m2m.load_pairs(filepath=str(path))
        except RuntimeError as error:
            refused += 1
            assert "pairs.json" in str(error) and "Traceback" not in str(error)
        assert target.m2m.pairs
    assert 50 < refused < 300


@pytest.mark.every_blender
def test_half_an_emoji_costs_only_its_own_row(tmp_path):
    _, target = rigs.person_and_beast(cycles=1)
    rows = [{"source": "thigh.L", "target": "thigh.L"}, {"source": "shin\ud83d", "target": "shin.L", "\ude00": 1}]
    (tmp_path / "pairs.json").write_text(json.dumps({"mapping": rows}))
    assert bpy.ops.m2m.load_pairs(filepath=str(tmp_path / "pairs.json")) == {"FINISHED"}
    assert [row.source_bone for row in target.m2m.pairs] == ["thigh.L"]


@pytest.mark.parametrize("padding", ["\n" * 300_000, "\nROOT" + " " * 300_000 + "\n"], ids=["lines", "spaces"])
def test_a_long_run_of_white_space_in_a_bvh_header_is_got_through(padding, tmp_path, scene):
    """Searched by the square of its length, it would take hours."""
    path = tmp_path / "padded.bvh"
    path.write_text(bvh()[0].replace("HIERARCHY", "HIERARCHY" + padding))
    if "ROOT" in padding:
        with pytest.raises(UserError, match="unexpected"):
            import_file(path, scene)
    else:
        assert len(import_file(path, scene).rig.data.bones) == 7


def test_a_lack_of_memory_names_the_file(tmp_path, scene, monkeypatch):
    monkeypatch.setattr(smpl_reader, "from_vector", lambda _: np.empty(2**60, np.uint8))
    with pytest.raises(UserError, match='not enough memory for "take.npz"'):
        import_file(smpl(tmp_path / "take.npz"), scene)
    assert not bpy.data.objects
