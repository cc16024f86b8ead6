"""The one table of weights. In the solve each is a tolerance: a miss of this size costs as much as any other's."""

# Goals, in the target's leg lengths.
PLANTED = 0.002  # a foot or a hand that is down
TOUCH_SLIDE = 0.012  # a hand along the skin that it touches
SWINGING = 0.01  # one that is near the ground
FREE_TIP = 0.017  # the tip of a limb that goes with the trunk
LIKE_TIP = 0.04  # that of an arm whose bones already point as the source's do
ROBOT_IN_LINE = 0.45  # of the way to that line: a robot's trainer tracks each link's direction as much as its hand
SPINE_TIP = 0.03  # the tip of a spine, neck or tail, which is nearly straight and would buckle to come nearer
PELVIS = 0.03
CHEST = 0.05
HEAD = 0.03
CARRIED_CHEST = 0.015  # in the target's gait
LUNGE = 0.04
LUNGING_HEAD = 0.15  # its height, which a stretched neck cannot keep
BELLY = 0.011  # all that a body with no legs lies on
BELLY_HEIGHT = 0.005
GRAVITY = 0.04  # the height of a part that is slack
PIN = 0.001
FLOOR = 0.003
SUPPORT = 0.01  # daylight under a body whose source is on the floor
COLLISION = 0.006

# Goals, in radians.
FOOT_ROLL = 0.05  # a foot's rotation against the floor, but for its pitch
FOOT_PITCH = 0.05
AIM = 0.15  # a head in a lunge
LOOK = 0.01
TOUCH_ANGLE = 0.02
RANGE = 0.01

# The prior, in radians: how far a joint gives if the examples never move it. What they show is added.
GIVE = {"leg": 0.42, "arm": 0.35, "wing": 0.2, "spine": 0.07, "head": 0.15, "tail": 0.2, "girdle": 0.06, "other": 0.2}
KNEE = 1.4  # of that, about a leg's hinge, so that a leg folds before the trunk gives way
HINGE_PLAY = 0.15  # of that, across a hinge
TWIST = 0.4  # of that, about a bone's own length
ROOT_PITCH = 0.12
ROOT_ROLL = 0.04  # and yaw
ROOT_SHIFT = 0.5  # in leg lengths

# Matching: what each feature counts for.
MATCH_TIP = 3.0  # a limb's tip, in limb lengths, against a rotation's 1
MATCH_VELOCITY = 4.0  # change from frame to frame against the pose itself
MATCH_STEPPING = 4.0  # a walk must match a walk and a stand a stand, however unlike their poses are
MATCH_PACE = 0.6  # a leg length a second
MATCH_POSTURE = 6.0  # a share of standing height that is lost: one who stands must not match one who lies
MATCH_AIR = 3.0  # the height of a jump, in leg lengths
MATCH_CLOCK = 0.3  # where the paired bones do not decide, a standing example plays on at its own speed

# A robot's rounds, in leg lengths.
ROBOT_ROOT_PLACE = 0.02
ROBOT_STEADY_PLACE = 0.012  # of the root, from a course with no jitter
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
ROBOT_TWIST = 0.5  # about that direction, which the next link's own direction mostly settles
ROBOT_TRUNK = 0.07  # the rotation of a trunk or a head, and of a foot that is down
ROBOT_END = 0.3  # that of a hand or a free foot, which must not drag its limb where its own joints end
ROBOT_REST = 1.5  # from the stance. It chooses among the ways in which a shoulder can do the same thing
ROBOT_STEADY = 0.06  # from a course with no jitter
ROBOT_FIXED = 0.00002  # a start or an end pose
