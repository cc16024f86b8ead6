"""Joint angles out of the sidebar and the command line, back in again, and their review."""

import json

import bpy
import clip_lists
import numpy as np
import pytest
import rigs
import robot_files
from robot_files import exported, humanoid, imported, walker

from motion2motion.scene.animation.actions import assign
from motion2motion.scene.files.robots.motion import read_action
from motion2motion.scene.review.review import review_action

JOINTS = 23  # of the humanoid


@pytest.fixture
def walking(tmp_path, scene):
    """The humanoid, with a walk on the spot baked."""
    scene.render.fps = 24
    target, source = imported(tmp_path, humanoid()), rigs.biped()
    rigs.walk(source, cycles=2)
    rigs.set_up(target, source, pairs=())
    bpy.ops.m2m.auto_pair()
    rigs.bake()
    return target


@pytest.mark.every_blender
def test_the_two_formats_agree_at_any_rate_and_a_cycle_on_the_spot_travels(walking, tmp_path):
    seconds = np.ptp(walking.animation_data.action.frame_range) / 24
    rows, motion = exported(tmp_path, "walk.csv", rate=50), exported(tmp_path, rate=50)
    assert rows.shape == (int(seconds * 50) + 1, 7 + JOINTS) and motion["fps"] == 50
    assert len(exported(tmp_path, "walk.csv", rate=30)) == int(seconds * 30) + 1
    assert np.allclose(rows, np.hstack([motion["root_pos"], motion["root_quat_xyzw"], motion["joint_pos"]]), atol=1e-5)
    assert motion["joint_names"].tolist()[:3] == ["torso_joint", "left_hip_a_joint", "left_hip_b_joint"]
    assert np.abs(rows[:, 3:5]).max() < 0.1 and 0.75 < rows[:, 2].mean() < 0.86  # upright, with w last
    for values, speeds in (("joint_pos", "joint_vel"), ("root_pos", "root_lin_vel")):
        assert np.allclose(np.gradient(motion[values], axis=0) * 50, motion[speeds], atol=1e-3)
    assert motion["foot_names"].tolist() == ["left_foot", "right_foot"]
    assert (np.abs(motion["foot_contacts"].mean(axis=0) - 0.6) < 0.25).all()

    assert np.linalg.norm(rows[-1, :2] - rows[0, :2]) > 1
    assert np.ptp(exported(tmp_path, "walk.csv", in_place=True)[:, :2], axis=0).max() < 0.1
    assign(walking, read_action(walking, tmp_path / "motion.npz")[0])
    foot = robot_files.played_points(walking, range(1, len(rows) + 1))["left_foot"]
    steps = np.linalg.norm(np.diff(foot[..., :2], axis=0), axis=2).min(axis=1)
    assert np.median(steps[motion["foot_contacts"][1:, 0]]) * 50 < 0.02


@pytest.mark.every_blender
def test_each_clip_of_the_list_gets_a_file_also_after_reopening(walking, tmp_path):
    rigs.attack(walking.m2m.source, "Chop/Up", play=False)
    assert bpy.ops.m2m.add_source_actions() == bpy.ops.m2m.bake_all() == {"FINISHED"}
    clip_lists.reopened(tmp_path / "robot.blend")
    assert bpy.ops.m2m.export(filepath=str(tmp_path / "out" / "bot.csv"), clips="LIST", force=True) == {"FINISHED"}
    lengths = {path.name: len(np.loadtxt(path, delimiter=",")) for path in (tmp_path / "out").iterdir()}
    assert len(lengths) == 2 and [count for name, count in lengths.items() if "Chop_Up" in name] == [51]


def test_only_a_robot_has_joint_angles(tmp_path):
    rigs.person_and_beast()
    rigs.bake()
    with pytest.raises(RuntimeError, match="is not a robot"):
        exported(tmp_path, "walk.csv")
    assert not list(tmp_path.iterdir())


def test_a_csv_is_a_source_for_its_own_robot_and_for_another_body(walking, tmp_path, cli):
    rows, bot = exported(tmp_path, "walk.csv"), tmp_path / "bot.urdf"
    (tmp_path / "walker.xml").write_text(walker())
    status, out, err = cli(
        "transfer", "--source", tmp_path / "walk.csv", "--target", bot, "--output", tmp_path / "a.csv"
    )
    assert status == 0 and "Columns: x, y, z, qx, qy, qz, qw, torso_joint, left_hip_a_joint," in out, err
    again = np.loadtxt(tmp_path / "a.csv", delimiter=",")
    assert again.shape == rows.shape and np.abs(again - rows)[:, 7:].mean() < 0.03

    arguments = ["--source", tmp_path / "walk.csv", "--target", tmp_path / "walker.xml", "--output", tmp_path / "b.npz"]
    status, _, err = cli("transfer", *arguments)
    assert status == 1 and "30 comma-separated columns, and this robot needs 19" in err
    assert cli("transfer", *arguments, "--source-robot", bot, "--fps", 60)[0] == 0
    motion = np.load(tmp_path / "b.npz")
    assert len(motion["joint_pos"]) == 2 * len(rows) - 1 and np.linalg.norm(np.ptp(motion["root_pos"], axis=0)) > 0.4


def test_a_robots_own_gait_teaches_it(walking, tmp_path, cli):
    rows = exported(tmp_path, "gait.csv")
    elbow = 7 + exported(tmp_path)["joint_names"].tolist().index("left_forearm_joint")
    rows[:, elbow] = -1.5
    np.savetxt(tmp_path / "gait.csv", rows, delimiter=",")
    walking.m2m.pairs.clear()
    legs = [
        (f"{ours}.{side[0].upper()}", f"{side}_{ours}")
        for side in robot_files.SIDES
        for ours in ("thigh", "shin", "foot")
    ]
    rigs.set_up(walking, walking.m2m.source, pairs=legs)
    assert bpy.ops.m2m.import_examples(filepath=str(tmp_path / "gait.csv")) == {"FINISHED"}
    rigs.bake()
    assert exported(tmp_path, "taught.csv")[:, elbow] == pytest.approx(-1.5, abs=0.1)


@pytest.fixture
def standing(tmp_path):
    """Rows of the humanoid standing still for a second, the joints' columns, and a way to play any such rows."""
    target = imported(tmp_path, humanoid())
    for frame in (1, 30):
        target.pose.bones["pelvis"].keyframe_insert("location", frame=frame)
    bpy.context.scene.render.fps = 30
    columns = {name: 7 + n for n, name in enumerate(exported(tmp_path)["joint_names"].tolist())}

    def play(rows, **form):
        np.savetxt(tmp_path / "rows.csv", rows, **{"delimiter": ","} | form)
        assign(target, action := read_action(target, tmp_path / "rows.csv")[0])
        return action

    return exported(tmp_path, "stand.csv"), columns, play


def test_a_csv_as_a_spreadsheet_saves_it_reads_the_same(standing, tmp_path):
    rows, columns, play = standing
    rows[:, columns["left_shin_joint"]] = np.linspace(0.2, 1, len(rows))
    order = [*range(7), *reversed(columns.values())]
    header = "\ufeffx,y,z,qx,qy,qz,qw," + ",".join(reversed(columns))
    play(rows[:, order], header=header, comments="", newline=",\r\n", delimiter=", ", encoding="utf-8")
    assert np.allclose(exported(tmp_path, "again.csv")[:, 2:], rows[:, 2:], atol=1e-4)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[:1], "1 rows"),
        (lambda rows: rows[:, 1:], "29 comma-separated columns, and this robot needs 30"),
        (lambda rows: rows * np.where(np.arange(30) == 9, np.nan, 1), "not a finite number"),
        (lambda rows: rows * np.where(np.arange(30) == 6, 2, 1), "not a unit quaternion"),
        (lambda rows: rows + 45 * (np.arange(30) > 6), "must be in radians"),
    ],
)
def test_a_csv_that_cannot_be_of_this_robot_is_refused(standing, spoil, cause):
    rows, _, play = standing
    with pytest.raises(Exception, match=cause):
        play(spoil(rows))


def faults(action):
    scene = bpy.context.scene
    findings = review_action(scene.m2m.target, action, scene).findings
    return {f.check: f.message for f in findings if f.severity != "NOTE" and f.check != "pop"}


def test_a_bake_passes_and_its_review_gives_its_figures(walking, scene):
    review = review_action(walking, walking.animation_data.action, scene)
    (figures,) = (finding.message for finding in review.findings if finding.check == "robot_figures")
    assert review.verdict == "PASS", review.findings
    assert "Range: 0.00° outside" in figures and "of its 9 rad/s" in figures and "Collision: 0.0 mm" in figures


@pytest.mark.every_blender
def test_the_review_names_each_fault_in_the_robots_units(standing):
    rows, columns, play = standing
    assert faults(play(rows)) == {}

    def with_change(column, change):
        changed = rows.copy()
        changed[:, columns.get(column, column)] += change
        return faults(play(changed))

    frames = np.arange(len(rows))
    assert "goes 12.0 mm under the floor" in with_change(2, -0.012)["ground_penetration"]
    assert (
        "12 rad/s, 133% of its 9 rad/s"
        in with_change("left_forearm_joint", -0.4 * frames.clip(10, 13) + 4)["joint_speed"]
    )
    assert "5.73° from where the joint that it mimics" in with_change("left_pad_joint", 0.1)["joint_range"]
    assert "300 mm above the floor" in with_change(2, 0.3)["floating"]
    assert "w x y z" in faults(play(rows[:, [0, 1, 2, 6, 3, 4, 5, *range(7, 30)]]))["floating"]
    assert "overlap by" in with_change("left_shoulder_b_joint", -0.7)["self_collision"]
    assert "slides at 30 cm/s" in with_change(0, 0.01 * np.abs(frames - 15))["foot_sliding"]
    bpy.context.scene.m2m.target.pose.bones["left_forearm"].constraints[0].enabled = False
    assert "° outside its range" in with_change("left_forearm_joint", 0.5)["joint_range"]


def test_it_warns_of_a_robot_that_stands_still_on_a_foot_beside_its_weight(standing):
    rows, columns, play = standing
    rows[:, columns["left_hip_a_joint"]] -= 0.5
    rows[:, columns["left_shin_joint"]] += 1.0
    assert "centre of mass 5" in faults(play(rows))["balance"]  # 90 mm to the foot's middle, less half its width


@pytest.mark.every_blender
def test_the_command_line_reviews_a_csv(standing, tmp_path, cli):
    rows, _, play = standing
    play(rows - 0.02 * (np.arange(30) == 2))
    status, out, _ = cli(
        "review", tmp_path / "rows.csv", "--robot", tmp_path / "bot.urdf", "--report", tmp_path / "r.json"
    )
    assert status == 4 and "20.0 mm under the floor" in out
    assert json.loads((tmp_path / "r.json").read_text())["counts"]["FAIL"] == 1


def test_a_higher_rate_is_no_sharper_than_the_action_and_ends_where_it_does(standing, tmp_path):
    rows, columns, play = standing
    rows[:, columns["left_forearm_joint"]] = -0.1 * np.abs(np.arange(len(rows)) - 15)
    play(rows)
    elbow = exported(tmp_path, "fine.csv", rate=120)[:, columns["left_forearm_joint"]]
    assert np.abs(np.diff(elbow, 2)).max() * 120**2 == pytest.approx(0.2 * 30**2, rel=0.01)
    assert np.abs(np.diff(elbow)).max() * 120 < 3.001 and elbow[[0, -1]] == pytest.approx([-1.5, -1.4], abs=1e-4)
