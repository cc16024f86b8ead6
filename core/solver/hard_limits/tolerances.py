"""The tolerances of a robot's rounds. As in `weights.py`, a miss of each size costs the same."""

# In leg lengths.
ROOT_PLACE = 0.02
STEADY_PLACE = 0.012  # of the root, from a course with no jitter
PLANTED = 0.0006
SETTLING = 0.008  # a foot that is down, until its spot is chosen
SWINGING = 0.015
PIN = 0.001
FLOOR = 0.0003
COLLISION = 0.0004

# In radians.
ROOT_TURN = 0.04
LIMB = 0.06  # the direction of a link that leads to another
LEG = 0.12  # looser, since the foot's place comes first
TWIST = 0.5  # about that direction, which the next link's own direction mostly settles
TRUNK = 0.07  # the rotation of a trunk or a head, and of a foot that is down
END = 0.3  # that of a hand or a free foot, which must not drag its limb where its own joints end
REST = 1.5  # from the stance. It chooses among the ways in which a shoulder can do the same thing
STEADY = 0.06  # from a course with no jitter
FIXED = 0.00002  # a start or an end pose
