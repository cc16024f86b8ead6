"""Random poses, played in Blender from a CSV, and in MuJoCo."""

import bpy
import numpy as np
import pytest
import robot_files
from robot_files import X, Y, joint, link, urdf

from motion2motion.scene.animation.actions import assign
from motion2motion.scene.files.robots.motion import read_action
from motion2motion.scene.robot.stored import stored_robot

pytestmark = pytest.mark.every_blender
mujoco = pytest.importorskip("mujoco", reason="MuJoCo is not installed, so no kinematics are compared with it")

POSES = 6
AWKWARD_MJCF = """<mujoco><compiler eulerseq="zYx"/>
<default><geom type="box" size=".02 .03 .04"/><joint range="-50 70"/>
  <default class="arm"><joint axis="1 2 0"/><default class="tip"><geom size=".05"/></default></default></default>
<worldbody><geom type="plane" size="1 1 1"/>
  <body name="base" pos="1 2 3"><freejoint/><geom/>
    <body name="a" pos=".2 .1 0" euler="20 30 40" childclass="arm">
      <joint name="first" pos="0 .05 0" ref="15"/><joint name="second" axis="0 0 -1"/><geom pos=".1 0 0"/>
      <frame pos="0 0 .2" axisangle="1 1 0 35"><body name="b" xyaxes="0 1 0 -1 0 1">
        <joint name="slide" type="slide" range="-.1 .2"/><geom class="tip" quat="1 2 3 4"/>
        <body name="welded" pos=".3 0 0" zaxis="1 0 1"><geom fromto="0 0 0 .1 .2 0" size=".02 .02"/></body>
      </body></frame></body>
    <include file="part.xml"/>
  </body></worldbody></mujoco>"""
PART = '<mujoco><body name="c" pos="-.3 0 0"><joint name="third" class="arm"/><geom pos="0 0 -.2"/></body></mujoco>'
BOX = ((0.05, 0.02, -0.1), (0.04, 0.06, 0.1))
AWKWARD_URDF = urdf(
    *(link(name, BOX) for name in ("tip", "base", "a", "b", "c")),
    joint("listed_first", "b", "tip", (0, 0.3, 0), (0, -1, 0), kind="continuous", rpy=(0.3, -0.7, 1.1)),
    joint("slanted", "base", "a", (0.2, 0.1, 0), (0.6, 0, -0.8), rpy=(1, 0.2, -0.4)),
    joint("fixed", "a", "b", (0, 0, 0.3), X, kind="fixed", rpy=(0, 1.2, 0)),
    joint("slide", "base", "c", (-0.3, 0, 0), Y, (-0.1, 0.3), kind="prismatic", rpy=(0.5, 0, 0)),
    '<transmission><joint name="slide"/></transmission>',
)


def compiled(path):
    """On a free root, with only the shapes that need no file."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-3, 1e-3
    spec.compiler.balanceinertia = True
    for item in (*(geom for geom in spec.geoms if geom.meshname), *spec.meshes):
        spec.delete(item)
    if path.suffix == ".urdf":
        spec.worldbody.first_body().add_freejoint()
    return spec.compile()


def random_rows(model, names):
    random, joints = np.random.default_rng(0), [model.joint(name).id for name in names]
    low, high = np.where(model.jnt_limited[joints, None], model.jnt_range[joints].clip(-1.5, 1.5), (-1.5, 1.5)).T
    turns = random.normal(size=(POSES, 4))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    return np.hstack([random.normal(size=(POSES, 3)), turns, random.uniform(low, high, (POSES, len(names)))])


def played(path, folder):
    """For each random pose: the rig in it, and MuJoCo's data. Then the pose must come out as it went in."""
    assert bpy.ops.m2m.import_robot(filepath=str(path)) == {"FINISHED"}
    rig, model = bpy.context.scene.m2m.target, compiled(path)
    robot, data = stored_robot(rig), mujoco.MjData(model)
    names = [robot.linkage.joint_names[link] for link in robot.columns]
    np.savetxt(folder / "poses.csv", rows := random_rows(model, names), delimiter=",")
    assign(rig, read_action(rig, folder / "poses.csv")[0])
    for frame, row in enumerate(rows, 1):
        data.qpos[:7] = row[[0, 1, 2, 6, 3, 4, 5]]
        data.qpos[[model.joint(name).qposadr[0] for name in names]] = row[7:]
        mujoco.mj_kinematics(model, data)
        bpy.context.scene.frame_set(frame)
        yield rig, model, data
    again = robot_files.exported(folder, "again.csv", rate=bpy.context.scene.render.fps, in_place=False)
    again[:, 3:7] *= np.sign((again[:, 3:7] * rows[:, 3:7]).sum(axis=1, keepdims=True))
    assert np.allclose(again[:, 2:], rows[:, 2:], atol=2e-4)


@pytest.mark.parametrize("name", ["awkward.xml", "awkward.urdf", "humanoid.urdf"])
def test_every_corner_of_every_box_is_where_mujoco_has_it(tmp_path, name):
    (tmp_path / "part.xml").write_text(PART)
    text = {"awkward.xml": AWKWARD_MJCF, "awkward.urdf": AWKWARD_URDF}.get(name) or robot_files.humanoid()
    (tmp_path / name).write_text(text)
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    for rig, model, data in played(tmp_path / name, tmp_path):
        ours = np.vstack([points for meshes in robot_files.shapes(rig).values() for points, _ in meshes])
        boxes = np.flatnonzero(model.geom_bodyid > 0)
        theirs = np.vstack(
            [data.geom_xpos[g] + signs * model.geom_size[g] @ data.geom_xmat[g].reshape(3, 3).T for g in boxes]
        )
        assert len(ours) == len(theirs)
        assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=0).max() < 1e-4


@pytest.mark.parametrize(
    "name",
    ["unitree_g1/g1.xml", "unitree_go2/go2.xml", "booster_t1/T1_serial.urdf", "anymal_c/anymal.urdf"],
)
def test_a_real_robots_hinges_are_where_mujoco_has_them(shared, tmp_path, name):
    for rig, model, data in played(shared / "robots" / "data" / name, tmp_path):
        linkage = stored_robot(rig).linkage
        for moving in np.flatnonzero(linkage.moves):
            bone, hinge = rig.pose.bones[linkage.names[moving]], model.joint(linkage.joint_names[moving]).id
            axis = np.array(bone.matrix)[:3, list(bone.lock_rotation).index(False)]
            # A bone's head may lie anywhere along its hinge.
            for along in (axis, np.array(bone.head) - data.xanchor[hinge]):
                assert np.linalg.norm(np.cross(along, data.xaxis[hinge])) < 2e-4, bone.name


def test_overlaps_are_as_deep_as_in_mujoco(shared, tmp_path):
    path, compared = shared / "robots" / "data" / "unitree_g1" / "g1.xml", 0
    for rig, model, data in played(path, tmp_path):
        robot = stored_robot(rig)
        values = robot.linkage.rest.copy()
        values[robot.columns] = data.qpos[7:]
        touches = robot.collider.near_pairs(*robot.linkage.posed(values[None]), 0.0)
        geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
        theirs = np.array([mujoco.mj_geomDistance(model, data, *geoms[pair], 0.1, None) for pair in robot.pairs])
        ours = np.zeros(len(theirs))
        ours[touches.pairs] = touches.gaps
        shallow = theirs > -0.02
        assert np.abs(ours - np.minimum(theirs, 0))[shallow].max() < 0.004 and (ours[~shallow] < -0.015).all()
        compared += (theirs < 0).sum()
    assert compared > 3
