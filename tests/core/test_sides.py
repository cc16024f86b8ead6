import pytest

from motion2motion.core.rig.sides import mirror_name, side_of

TWINS = [
    ("LeftUpLeg", "RightUpLeg"),
    ("mixamorig:LeftHand", "mixamorig:RightHand"),
    ("thigh.L", "thigh.R"),
    ("DEF-thigh.L.001", "DEF-thigh.R.001"),
    ("upperarm_l", "upperarm_r"),
    ("l_hand", "r_hand"),
    ("L_Hip", "R_Hip"),
    ("lThigh", "rThigh"),
    ("LHipJoint", "RHipJoint"),
    ("lfemur", "rfemur"),
    ("Bip01 L Thigh", "Bip01 R Thigh"),
    ("J_Bip_L_LowerLeg", "J_Bip_R_LowerLeg"),
    ("b_LeftLeg01_015", "b_RightLeg01_015"),
    ("left_knee", "right_knee"),
    ("leftupleg", "rightupleg"),
    ("ARM_LEFT", "ARM_RIGHT"),
    ("FootL", "FootR"),
    ("leg_FL", "leg_FR"),
    ("左足", "右足"),
]


@pytest.mark.parametrize(("left", "right"), TWINS)
def test_twins_mirror_each_other(left, right):
    assert (side_of(left), side_of(right)) == (1, -1)
    assert (mirror_name(left), mirror_name(right)) == (right, left)


@pytest.mark.parametrize(
    "name",
    ["LowerBack", "lowerback", "Leg", "Root", "root", "leaf", "Ring1", "upright", "CTRL", "L:Hips", "Bone.001", ""],
)
def test_other_names_have_no_side(name):
    assert side_of(name) == 0
    assert mirror_name(name) is None
