"""A URDF or MJCF file becomes an armature that stands, or is refused with its cause."""

import bpy
import numpy as np
import pytest
import rigs
import robot_files
from robot_files import X, Y, Z, humanoid, imported, joint, link, urdf, walker

from motion2motion.scene.animation.anatomy import read_target_body
from motion2motion.scene.animation.armatures import read_rig
from motion2motion.scene.caveats import Caveat
from motion2motion.scene.files import import_file

pytestmark = pytest.mark.every_blender


def limbs_of(rig):
    body = read_target_body(rig, read_rig(rig))
    return {tuple(body.skeleton.names[joint] for joint in limb.joints): limb.part for limb in body.limbs}


def lows(rig):
    return {bone: points[..., 2].min() for bone, points in robot_files.played_points(rig, [1]).items()}


def test_three_hinges_are_one_hip_or_shoulder_and_it_stands_on_the_floor(tmp_path):
    rig = imported(tmp_path, humanoid())
    assert {joints: (part.kind, part.side) for joints, part in limbs_of(rig).items()} == {
        (f"{side}_{upper}", f"{side}_{lower}", f"{side}_{end}"): (kind, sign)
        for side, sign in robot_files.SIDES.items()
        for kind, upper, lower, end in (("leg", "thigh", "shin", "foot"), ("arm", "arm", "forearm", "forearm_tip"))
    }
    assert lows(rig)["left_foot"] == pytest.approx(0, abs=1e-4)


def test_links_with_no_shapes_are_limbs_all_the_same(tmp_path):
    rig = imported(tmp_path, humanoid(bare=("thigh", "shin", "foot", "arm", "forearm")))
    assert sorted(part.kind for part in limbs_of(rig).values()) == ["arm", "arm", "leg", "leg"]


@pytest.mark.parametrize(("left", "right"), [("left", "right"), ("one", "other")])
def test_a_biped_whose_names_or_toes_say_minus_x_faces_that_way(tmp_path, left, right):
    turned = link("base") + joint("turn", "base", "pelvis", (0, 0, 0), Z, kind="fixed", rpy=(0, 0, np.pi))
    content = humanoid().replace("</robot>", f"{turned}</robot>").replace("left", left).replace("right", right)
    assert limbs_of(imported(tmp_path, content))[f"{left}_thigh", f"{left}_shin", f"{left}_foot"].side == 1


@pytest.mark.parametrize("pairs", [2, 3])
def test_a_robot_whose_zero_pose_is_out_of_range_gets_a_stance(tmp_path, pairs):
    rig = imported(tmp_path, walker(pairs))
    assert [part.kind for part in limbs_of(rig).values()] == ["leg"] * 2 * pairs
    assert [low for bone, low in lows(rig).items() if "shin" in bone] == pytest.approx([0] * 2 * pairs, abs=2e-3)
    thigh, shin = rigs.directions(rigs.pose(rig, ["thigh0left", "shin0left"]))
    assert 50 < rigs.degrees_apart(thigh, shin) < 100 and thigh[0] < 0  # the knee goes the way that its range does


def test_the_standing_keyframe_is_the_rest_pose(tmp_path):
    thigh, shin = rigs.directions(rigs.pose(imported(tmp_path, walker(keyframe=True)), ["thigh0left", "shin0left"]))
    assert np.allclose([thigh, shin], [(-np.sin(0.7), 0, -np.cos(0.7)), (np.sin(0.7), 0, -np.cos(0.7))], atol=0.02)


def test_a_hip_whose_hinges_miss_each_other_is_still_a_hip(tmp_path):
    rig = imported(tmp_path, walker().replace('0.05 0"><joint name="pitch', '0.05 -0.06"><joint name="pitch'))
    assert ("thigh0left", "shin0left", "shin0left_tip") in limbs_of(rig)


def test_a_bone_turns_only_about_its_hinge_and_within_its_range(tmp_path):
    rig = imported(tmp_path, humanoid())
    knee = rig.pose.bones["left_shin"]
    assert list(knee.lock_rotation) == [False, True, True] and knee["speed_limit"] == robot_files.SPEED
    bends = []
    for angle in (-0.5, 2.9):
        knee.rotation_euler.x = angle
        bends.append(rigs.degrees_apart(*rigs.directions(rigs.pose(rig, ["left_thigh", "left_shin"]))))
    assert sorted(bends) == pytest.approx([0, np.degrees(2.4)], abs=0.1)


TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
COLLADA = """<COLLADA><asset><unit meter="0.5"/></asset><library_geometries><geometry id="g"><mesh>
<source id="s"><float_array>0 0 0 2 0 0 0 2 0 0 0 2</float_array></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles><input semantic="VERTEX" source="#v" offset="0"/><p>0 2 1 0 1 3 0 3 2 1 2 3</p></triangles>
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene><node><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes></COLLADA>"""


def with_visual(name):
    visual = f'<visual><geometry><mesh filename="package://bot/meshes/{name}" scale=".1 .2 .3"/></geometry></visual>'
    return humanoid().replace('<link name="pelvis">', f'<link name="pelvis">{visual}')


@pytest.mark.parametrize(("name", "content"), [("hips.obj", TETRAHEDRON), ("hips.dae", COLLADA)])
def test_a_mesh_is_found_in_a_renamed_package_and_scaled(tmp_path, name, content):
    for folder in ("meshes", "urdf"):
        (tmp_path / folder).mkdir()
    (tmp_path / "meshes" / name).write_text(content)
    rig = imported(tmp_path / "urdf", with_visual(name))
    points = robot_files.played_points(rig, [1])["pelvis"][0]
    assert np.allclose(np.ptp(points, axis=0), (0.1, 0.2, 0.3), atol=1e-5)


def test_a_missing_mesh_is_a_warning_and_the_collision_shapes_stand_in(tmp_path, scene):
    (path := tmp_path / "bot.urdf").write_text(with_visual("gone.stl"))
    with pytest.warns(Caveat, match="1 visual mesh .* collision shapes stand in.*gone.stl"):
        rig = import_file(path, scene).rig
    assert np.allclose(np.ptp(robot_files.played_points(rig, [1])["pelvis"][0], axis=0), (0.14, 0.2, 0.1), atol=1e-5)


def arm(*more, **options):
    return urdf(link("a"), link("b"), joint("j", "a", "b", (0, 0, 1), X, **options), *more)


def mjcf(inside="", after=""):
    body = f'<body name="a"><freejoint/><geom size=".1"/><body name="b"><joint name="j"/>{inside}</body></body>'
    return f"<mujoco><worldbody>{body}</worldbody>{after}</mujoco>"


def test_a_tendons_limits_are_a_warning_by_name(tmp_path, scene):
    tendons = '<tendon><fixed name="free"/><fixed name="calf" range="-1 1"/></tendon>'
    (path := tmp_path / "bot.xml").write_text(walker().replace("</mujoco>", f"{tendons}</mujoco>"))
    with pytest.warns(Caveat, match='limits the tendon "calf". That'):
        import_file(path, scene)


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(12))
REFUSED = {
    "closes a loop.*k": arm(link("c"), joint("i", "a", "c", X, Y), joint("k", "c", "b", X, Y)),
    "closes a loop.*rod": mjcf(after='<equality><connect name="rod" body1="a" body2="b" anchor="0 0 0"/></equality>'),
    'planar joint "j"': arm(kind="planar"),
    'ball joint "wrist"': mjcf('<body><joint name="wrist" type="ball"/></body>'),
    "<replicate>": mjcf('<replicate count="3"/>'),
    'includes "bot.xml" in itself': mjcf(after='<include file="bot.xml"/>'),
    'includes "gone.xml"': mjcf(after='<include file="gone.xml"/>'),
    "entities are not supported": f"<!DOCTYPE robot [{LAUGHS}]><robot name='&e11;'/>",
    "nests its elements": mjcf("<body>" * 2000 + "</body>" * 2000),
    "limit is 1,000": urdf(*(link(f"l{n}") for n in range(1001))),
    "run xacro": arm("<xacro:leg/>"),
    "not well-formed": arm()[:-9],
    '"j" mimic itself': arm(more='<mimic joint="j"/>'),
    "lower limit above": arm(bounds=(1, -1)),
    "not numbers": arm(bounds=("nan", 1)),
    "no moving joint": arm(kind="fixed"),
    "starts with <sdf>": "<sdf/>",
    'collision mesh "gone.stl" is missing': arm().replace(
        "</link>", '<collision><geometry><mesh filename="gone.stl"/></geometry></collision></link>'
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_supported_is_refused_by_name_and_leaves_nothing(tmp_path, cause):
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match=cause):
        imported(tmp_path, REFUSED[cause])
    assert rigs.user_data() == before


def test_it_is_in_the_import_menu():
    assert any("robots" in draw.__module__ for draw in bpy.types.TOPBAR_MT_file_import._dyn_ui_initialize())
