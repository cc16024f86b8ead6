"""A robot's files, damaged at random, are read or refused in a sentence that names them."""

import numpy as np
import pytest
import robot_files
from test_damaged_files import damaged

from motion2motion.core.errors import UserError
from motion2motion.core.robot import trajectory
from motion2motion.core.robot.collada import read_collada
from motion2motion.core.robot.reading import read_description
from motion2motion.scene.robot.stored import stored_robot

pytestmark = pytest.mark.filterwarnings("ignore::motion2motion.scene.caveats.Caveat")
MJCF = """<mujoco><compiler angle="degree"/><default><joint range="-90 90"/></default><worldbody>
<body name="trunk" pos="0 0 1"><freejoint/><geom type="box" size="0.1 0.2 0.3"/>
<body name="leg" pos="0 0.1 -0.3" euler="0 10 0"><joint name="hip" axis="0 1 0"/>
<geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.05"/></body></body></worldbody></mujoco>"""
COLLADA = """<COLLADA><asset><unit meter="0.01"/></asset><library_geometries><geometry id="g"><mesh>
<source id="p"><float_array>0 0 0 1 0 0 0 1 0 0 0 1</float_array></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="2"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2 0 2 3</p></triangles>
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="s">
<node><translate>1 2 3</translate><rotate>0 0 1 90</rotate><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes></COLLADA>"""


def refusals(path, read, count=300):
    read(path)
    refused = 0
    for data in damaged(path.read_bytes(), count):
        path.write_bytes(data)
        try:
            read(path)
        except UserError as error:
            refused += 1
            assert path.name in str(error) and "\n" not in str(error)
    return refused


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("robot.urdf", robot_files.walker(), read_description),
        ("robot.xml", MJCF, read_description),
        ("link.dae", COLLADA, read_collada),
    ],
    ids=["urdf", "mjcf", "collada"],
)
def test_a_damaged_description(name, text, read, tmp_path):
    (path := tmp_path / name).write_text(text)
    assert refusals(path, read) > 50


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_damaged_joint_angles(suffix, tmp_path):
    robot = stored_robot(robot_files.imported(tmp_path, robot_files.humanoid()))
    rows = np.zeros((4, 7 + len(robot.columns)))
    rows[:, 2:7] = 0.8, 0.5, 0.5, 0.5, 0.5
    trajectory.write_motion(path := tmp_path / f"walk{suffix}", robot, trajectory.from_rows(robot, rows, 30))
    assert refusals(path, lambda path: trajectory.is_robot_motion(path) and trajectory.read_motion(path, robot)) > 10
