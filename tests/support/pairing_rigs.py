"""One person, built under each naming scheme that Auto Pair has to read."""

import math

import bpy

from motion2motion.core.rig.sides import mirror_name

TRUNK = [("hips", 1.0), ("spine", 1.12), ("chest", 1.3), ("neck", 1.52), ("head", 1.62), (None, 1.82)]
LEG = [("thigh", (0.1, 0, 0.95)), ("shin", (0.1, -0.02, 0.52)), ("foot", (0.1, 0, 0.09)), ("toe", (0.1, -0.13, 0.02))]
ARM = [("collar", 0.04), ("upper arm", 0.18), ("forearm", 0.46), ("hand", 0.71), (None, 0.82)]
JOBS = [job for job, _ in TRUNK + LEG + ARM if job]

# In the order of JOBS, with the left side's names.
SCHEMES = {
    "Mixamo": ("mixamorig:", "Hips,Spine,Spine2,Neck,Head,LeftUpLeg,LeftLeg,LeftFoot,LeftToeBase,"
               "LeftShoulder,LeftArm,LeftForeArm,LeftHand"),
    "CMU": ("", "Hips,lowerback,Chest,Neck,Head,LeftHip,LeftKnee,LeftAnkle,LeftToe,"
            "LeftCollar,LeftShoulder,LeftElbow,LeftWrist"),
    "Rigify": ("DEF-", "spine,spine.001,spine.003,spine.004,spine.006,thigh.L,shin.L,foot.L,toe.L,"
               "shoulder.L,upper_arm.L,forearm.L,hand.L"),
    "Unreal": ("", "pelvis,spine_01,spine_03,neck_01,head,thigh_l,calf_l,foot_l,ball_l,"
               "clavicle_l,upperarm_l,lowerarm_l,hand_l"),
    "VRM": ("J_Bip_", "C_Hips,C_Spine,C_Chest,C_Neck,C_Head,L_UpperLeg,L_LowerLeg,L_Foot,L_ToeBase,"
            "L_Shoulder,L_UpperArm,L_LowerArm,L_Hand"),
    "Biped": ("Bip01 ", "Pelvis,Spine,Spine2,Neck,Head,L Thigh,L Calf,L Foot,L Toe0,"
              "L Clavicle,L UpperArm,L Forearm,L Hand"),
    "SMPL": ("m_avg_", "Pelvis,Spine1,Spine3,Neck,Head,L_Hip,L_Knee,L_Ankle,L_Foot,"
             "L_Collar,L_Shoulder,L_Elbow,L_Wrist"),
    "SMPL-X": ("", "pelvis,spine1,spine3,neck,head,left_hip,left_knee,left_ankle,left_foot,"
               "left_collar,left_shoulder,left_elbow,left_wrist"),
}  # fmt: skip


def names_in(scheme):
    """Bone names by (job, side). "Numbered" calls them all Bone.NNN, in no useful order."""
    prefix, listed = SCHEMES.get(scheme, SCHEMES["Mixamo"])
    names = {}
    for job, name in zip(JOBS, listed.split(","), strict=True):
        twin = mirror_name(prefix + name)
        names |= {(job, 1): prefix + name, (job, -1): twin} if twin else {(job, 0): prefix + name}
    if scheme == "Numbered":
        return {key: f"Bone.{7 * place % 23:03}" for place, key in enumerate(names)}
    return names


def person(scheme, name=None, a_pose=False):
    names = names_in(scheme)
    rig = bpy.data.objects.new(name or scheme, bpy.data.armatures.new(scheme))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")

    def chain(points, side, parent):
        for (job, head), (_, tail) in zip(points, points[1:], strict=False):
            bone = rig.data.edit_bones.new(names[job, side])
            bone.head, bone.tail = ((x * (side or 1), y, z) for x, y, z in (head, tail))
            bone.parent = rig.data.edit_bones.get(parent)
            parent = bone.name

    chain([(job, (0, 0, z)) for job, z in TRUNK], 0, "")
    for side in (1, -1):
        chain([*LEG, (None, (0.1, -0.2, 0.02))], side, names["hips", 0])
        drop = [max(x - 0.18, 0) * a_pose for _, x in ARM]
        arm = [(job, (x - 0.3 * d, 0, 1.46 - 0.7 * d)) for (job, x), d in zip(ARM, drop, strict=True)]
        chain(arm, side, names["chest", 0])
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def sway(rig, name="Sway", bones=None, frames=(1, 7, 13, 19, 25)):
    """A new action that rocks these bones, or all of them."""
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        if bones is None or bone.name in bones:
            for frame in frames:
                bone.rotation_quaternion = (1, 0.1 * math.sin((frame - 1) * math.pi / 12), 0, 0)
                bone.keyframe_insert("rotation_quaternion", frame=frame)
    rig.animation_data.action.name = name
    return rig.animation_data.action


def set_up(source, target, pairs=()):
    bpy.context.scene.m2m.target = target
    target.m2m.source = source
    for source_bone, target_bone in pairs:
        row = target.m2m.pairs.add()
        row.source_bone, row.target_bone = source_bone, target_bone
    return target


def rows(target):
    return [(row.source_bone, row.target_bone) for row in target.m2m.pairs]


def from_bvh(path, scrambled=False):
    """The clip's armature, and its bones' true names by their present ones."""
    bpy.ops.import_anim.bvh(filepath=str(path))
    rig = bpy.context.object
    true_names = {}
    for number, bone in enumerate(sorted(rig.data.bones, key=lambda bone: bone.name[::-1])):
        name = bone.name
        bone.name = f"Bone.{number:03}" if scrambled else name
        true_names[bone.name] = name
    return rig, true_names
