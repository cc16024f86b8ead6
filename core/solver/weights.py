"""The weights of the solve and of matching. In the solve each is a tolerance: a term costs (error / tolerance)²."""

from ..anatomy.anatomy import PartKind

# Goals, in the target's leg lengths.
PLANTED = 0.002  # a foot or a hand that is down
TOUCH_SLIDE = 0.012  # a hand along the skin that it touches
SWINGING = 0.01  # a foot or a hand that swings near the ground
FREE_TIP = 0.017  # the tip of a limb that moves with the trunk
LIKE_TIP = 0.04  # a hand whose arm already copies the source's bone directions
ROBOT_IN_LINE = 0.45  # the share of the hand's correction that a robot takes, since trainers also track link directions
SPINE_TIP = 0.03  # the tip of a spine, neck or tail. Looser, since a nearly straight chain buckles to move its tip
PELVIS = 0.03
CHEST = 0.05
HEAD = 0.03
CARRIED_CHEST = 0.015  # the chest's height in the target's gait
LUNGE = 0.04  # the head's horizontal place in a lunge
LUNGING_HEAD = 0.15  # the head's height in a lunge, which a stretched neck cannot keep
BELLY = 0.011  # the joints that a body with no legs lies on
BELLY_HEIGHT = 0.005
GRAVITY = 0.04  # the height of a part that is slack
PIN = 0.001
FLOOR = 0.003
SUPPORT = 0.01  # ground clearance under a body whose source is on the floor
COLLISION = 0.006

# Goals, in radians.
FOOT_ROLL = 0.05  # a planted foot's rotation about the forward axis
FOOT_PITCH = 0.05
AIM = 0.15  # a head in a lunge
LOOK = 0.01
TOUCH_ANGLE = 0.02
RANGE = 0.01

# The prior, in radians: a joint's tolerance if the examples never move it. Their standard deviation is added.
COMPLIANCE = {
    PartKind.LEG: 0.42,
    PartKind.ARM: 0.35,
    PartKind.WING: 0.2,
    PartKind.SPINE: 0.07,
    PartKind.HEAD: 0.15,
    PartKind.TAIL: 0.2,
    PartKind.GIRDLE: 0.06,
    PartKind.OTHER: 0.2,
}
KNEE = 1.4  # times that, about a leg's hinge, so that a leg folds before the trunk bends
HINGE_PLAY = 0.15  # times that, across a hinge
TWIST = 0.4  # times that, about a bone's length
ROOT_PITCH = 0.12
ROOT_ROLL = 0.04  # and yaw
ROOT_SHIFT = 0.5  # in leg lengths

# Matching: the weight of each feature.
MATCH_TIP = 3.0  # a limb's tip, in limb lengths, against a rotation's 1
MATCH_VELOCITY = 4.0  # change from frame to frame against the pose itself
MATCH_STEPPING = 4.0  # walking against standing, which must match whatever the poses are
MATCH_PACE = 0.6  # speed, in leg lengths a second
MATCH_POSTURE = 6.0  # the share of standing height that is lost, so that standing does not match lying
MATCH_AIR = 3.0  # the height of a jump, in leg lengths
MATCH_CLOCK = 0.3  # an idle's playback time, so that it plays at its normal speed where the pairs do not decide

# A robot's rounds, in leg lengths.
ROBOT_ROOT_PLACE = 0.02
ROBOT_STEADY_PLACE = 0.012  # the root's distance from its smoothed path
ROBOT_PLANTED = 0.0006
ROBOT_SETTLING = 0.008  # a foot that is down, until its spot is chosen
ROBOT_SWINGING = 0.015
ROBOT_PIN = 0.001
ROBOT_FLOOR = 0.0003
ROBOT_COLLISION = 0.0004

# A robot's rounds, in radians.
ROBOT_ROOT_TURN = 0.04
ROBOT_LIMB = 0.06  # the direction of a link that leads to another
ROBOT_LEG = 0.12  # looser, since the foot's place comes first
ROBOT_TWIST = 0.5  # about that direction, which the next link's direction mostly settles
ROBOT_TRUNK = 0.07  # the rotation of a trunk, a head or a planted foot
ROBOT_END = 0.3  # that of a hand or a free foot. Loose, so that it does not drag the limb at its joint limits
ROBOT_REST = 1.5  # the distance from the stance, which resolves redundant joints
ROBOT_STEADY = 0.06  # a joint's distance from its smoothed curve
ROBOT_FIXED = 0.00002  # a start or an end pose
