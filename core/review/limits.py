"""The one table of the review's tuned numbers. `docs/review.md` says how each check is measured."""

from .findings import Check

# Each check: the size at which its fault needs a look, and that at which it fails the clip.
# Feet and floor.
SLIDING = Check("foot_sliding", review=0.12, fail=0.4, keyed=0.15)  # leg lengths in one stance
SCRAPING = Check("foot_sliding", review=0.2)  # leg lengths in one swing
GLIDING = Check("foot_sliding", review=1.5)  # leg lengths just above the floor
SKATING = Check("foot_sliding", review=0.22)  # of the body's speed, or of a leg's length a second
DRAGGED = Check("foot_sliding", review=0.18)  # of the body's speed, at the foot's stillest
SINKING = Check("ground_penetration", review=0.02, fail=0.12, keyed=0.085)  # body sizes
FLOATING = Check("floating", review=0.016, fail=0.15)  # body sizes
# Smoothness.
POP = Check("pop", review=0.05, fail=0.2)  # body sizes in one frame
FLIP = Check("pop", review=70, fail=140)  # degrees in one frame. A twist moves no joint, but it deforms the mesh
JOLT = Check("pop", review=1.5)  # times the greatest acceleration in the source and the examples
SEAM = Check("loop_seam", review=0.02, fail=0.1)  # body sizes
# Joints and collisions.
BENT_BACKWARD = Check("joint_range", review=25, fail=50)  # degrees past straight, or past the examples
OUT_OF_RANGE = Check("joint_range", review=25, fail=60)  # degrees past the ranges below, or past the examples
TORN = Check("joint_range", review=0.025, fail=0.4, keyed=0.2)  # leg lengths, beyond the examples
THROUGH_LEG = Check("legs_crossing", review=0.7)  # the share of two legs' thickness that overlaps
LEGS_SWAPPED = Check("legs_crossing", review=0.6, fail=0.9)  # the share of the clip
THROUGH_BODY = Check("hand_through_body", review=0.01, fail=0.06, keyed=0.03)  # body sizes
# Limbs against the source's.
UNLIKE_SWING = Check("not_following", review=0.6, fail=1.2)  # 1 - correlation, for one limb in a phrase
LOOSE_SWING = Check("not_following", review=0.2)  # 1 - correlation, for a pair of limbs in a scene
LOST_SWING = Check("not_following", review=0.75)  # the share of the source's swing that is missing
SWING_SIZE = Check("not_following", review=1.0)  # doublings or halvings of the swing of a pair of limbs
OUT_OF_STEP = Check("timing", review=0.1, fail=0.3)  # seconds
WRONG_LENGTH = Check("timing", review=0.05, fail=0.15)  # the share of the source's length
NOT_COVERED = Check("not_covered", review=0.45)  # limb lengths from the nearest example pose
# Posture and course.
STAYS_UP = Check("lost_posture", review=0.35, fail=0.6)  # the target's stature less the source's
UNLIKE_RISE = Check("lost_posture", review=0.2)  # 1 - correlation of the statures
RISE_SIZE = Check("lost_posture", review=1.0)  # halvings of the source's rise and fall
STAYS_UPRIGHT = Check("lost_posture", review=45, fail=110)  # degrees
POINTS_ELSEWHERE = Check("lost_posture", review=20, fail=60)  # degrees
WRONG_FACING = Check("direction", review=18, fail=60)  # degrees
OFF_COURSE = Check("direction", review=40, fail=100)  # degrees
STAYS_BEHIND = Check("direction", review=0.75, fail=0.9)  # the share of the source's speed that is missing
OFF_PATH = Check("direction", review=0.11)  # of the distance travelled
# Acting.
WRONG_GAIT = Check("wrong_gait", review=0.3)  # the correlation of the hind legs, with the wrong sign
LOST_ACTION = Check("lost_action", review=0.45)  # the share of the source's move that is missing
STIFF_TAIL = Check("no_follow_through", review=0.5)  # the share of TAIL_SWING that is missing
HELD_UP = Check("not_slack", review=0.15)  # leg lengths of clearance under the trunk, the head or a tail's tip
RESTLESS = Check("not_slack", review=0.15)  # leg lengths a second
# Between people.
MISSED_TOUCH = Check("lost_grip", review=0.035, fail=0.27)  # metres on an adult, beyond the source's gap
DEEP_TOUCH = Check("hand_through_body", review=0.045)  # metres on an adult
GRIP_ANGLE = Check("lost_grip", review=6.0)  # degrees between the lines through both wrists
HAND_OFF_FLOOR = Check("lost_grip", review=0.15)  # limb lengths
DROPPED_PROP = Check("lost_grip", review=0.1)  # arm lengths
ON_HEELS = Check("lost_stance", review=12.0)  # degrees
ELBOW_SIDEWAYS = Check("lost_stance", review=30.0)  # degrees
TWIST_LAG = Check("lost_stance", review=25.0)  # degrees
LOST_SCALE = Check("not_carried", review=0.2)  # of a bone's size
LOST_SLIDE = Check("not_carried", review=0.03)  # body sizes

# What was asked for.
FOLLOWED = 0.5  # a lower Follow Source or pair weight asks for the examples, not the source
ALIKE = 0.5  # the likeness above which two bodies, or two parts, are of one build
CERTAIN = 0.9  # a likeness, or the weight of a touch or a grip, above which it is not in doubt
CARRIED_OVER = 0.5  # of the source's amount: with other proportions, this much counts as the same move
SAME_MOMENT = 2  # frames between a result's fault and the source's fault that explains it

# Times, in seconds.
DEBOUNCE_SECONDS = 0.06  # a shorter contact, or gap in one, is noise
SHORTEST_STANCE_SECONDS = 0.1  # a foot that is down for less only taps
BRIEF_SECONDS = 0.15  # skin that is inside the floor or the body for less only brushes it
HELD_SECONDS = 0.25  # a pose or a contact that lasts this long is seen as held
STEP_SECONDS = 0.3  # about one step of a gait
STRIKE_SECONDS = 0.35  # a strike, a flinch or a take-off covers its distance in this time
FALL_SECONDS = 0.5  # to lose its feet, to regain them, or to turn over
LONGEST_LAG_SECONDS = 0.5  # any later, and a gait is in step with the next stride
STRIDE_SECONDS = 0.6  # a gait is read over this long, and may take this long to change
SLOW_STEP_SECONDS = 0.8  # the longest swing or stance of a walk
RUN_UP_SECONDS = 1.0  # a body prepares for a jump or a strike, and recovers from it, for this long
PHRASE_SECONDS = 1.5  # a stride or a gesture
COLLAPSE_SECONDS = 2.5  # from standing to lying still
SCENE_SECONDS = 5.0  # a long take is judged in windows of this length, or its good parts would hide a bad one
SEEN_RATE = 30  # frames a second: the eye sees no finer change, and what a capture adds above it is noise
CROSSING_RATE = 120  # samples a second: a swinging leg can cross the other between two frames

# Heights and distances, in leg lengths.
TOUCHING = 0.008  # skin this near the floor is on it
DOWN = 0.025  # a foot this near the floor is down: a swinging foot clears it by more
HOVER = 0.08  # a foot that is lower is not clearly in the air
LOW = 0.12  # a foot that is higher is not on the floor, however uneven a capture's floor is
LYING = 0.15  # the most clearance under a head or a trunk that lies on the floor
FEET_UP = 0.25  # feet that stay this far above the rest of the body do not show where the floor is
OFF_FLOOR = 0.35  # a grounded clip may be keyed this far from its rig's floor
STEP_EDGE = 0.1  # skin this near the edge of a stair may be on either tread
ARRIVES = 0.25  # a clip that ends this far from its start is not on the spot
LONG_WAY = 1.0  # a shorter path has no shape to compare
LEG_THICKNESS = 0.08  # at a shin
STRIKE = 0.4  # a hand or a foot that moves less in STRIKE_SECONDS is not what a clip is about
FLINCH = 0.06  # the same for the head
LARGEST_STRIKE = 0.8  # no body need move further for a strike to read
LEAP = 0.3  # a pelvis that rises this far in STRIKE_SECONDS jumps, even if the feet hardly leave the floor

# Speeds, in leg lengths a second.
STILL_SPEED = 0.1  # a slower body, limb or treadmill is at rest
SLOWEST_GAIT = 0.25  # a slower body only shifts its weight
WALKING_SPEED = 0.35  # a slower foot is planted, and a slower body has no course

# Speeds, as multiples of the body's.
PLANTED_SHARE = 0.5  # a runner's foot is planted if it is slower than this
OVERTAKING = 1.2  # a foot that takes a step is faster than this, and one that is dragged is not
TREADMILL_DRIFT = 0.35  # cycles keyed on the spot are this inexact, since they have no ground to match
GAIT_MARGIN = 1.15  # within this factor of the speed at which gaits change, either gait is right

# Statures: heights as shares of the standing height.
CROUCHED = 0.65  # lower is a crouch, a crawl or a sit
STANDING = 0.5  # with the pelvis lower, the feet carry no weight
SEATED = 0.35  # with the pelvis or the chest lower, the floor decides where the limbs point
PROPPED = 0.25  # with the chest lower, a hand on the floor holds nothing up
BOUNCE = 0.08  # a stature that varies less (standard deviation) shows only a gait's bounce
BOW = 0.05  # the same for the head of a body that takes no steps
NOD = 0.003  # the same for a head that is held low, as in grazing, where its nod is the action

# Angles, in degrees.
FLAT_FOOT = 8  # a foot that is pitched less lies flat
CLEAR_BEND = 9  # a straighter knee or elbow does not show which way it bends
CLEAR_HINGE = 25  # an elbow that rests bent this far shows its hinge axis
TAIL_SWING = 36  # a level tail swings about this far up and down in a small jump
UPRIGHT_TRUNK = 37  # a trunk that leans less in its stance is a person's
FALLEN = 72.5  # a pelvis that tilts further is off its feet
INVERTED = 135  # a pelvis that tilts further turns over
FAST_TURN = 12  # in one frame: a limb that turns faster may come apart between keys
SPIN = 180  # a second: feet may slide under a body that turns faster
PIVOT = 126  # in one leg length of travel: a body that turns more pivots, and does not walk
# A new gesture can leave the examples' ranges by 90°, so these three are the ranges of any body.
MOST_TWIST = 110
MOST_SPINE_BEND = 90
MOST_BEND = 165
CLEAR_TWIST = 120  # past this bend, twist has no clear meaning

# Sizes, in body sizes.
GUESSED_SKIN = 0.035  # without a mesh, the skin is known only this well
SHORTEST_CHAIN = 0.15  # a stub of a tail or a neck has no swing to compare
SHORTEST_ARM = 0.2  # a shorter arm only hints at a gesture
VISIBLE_BONE = 0.06  # a side bone that carries less is a finger or a marker
VISIBLE_MIDLINE_BONE = 0.03  # less, since a head's bone is often far shorter than the head
GENTLE_JOLT = 0.02  # a frame squared, at SEEN_RATE: a lower acceleration is not seen, however calm the source

# Reading feet and a treadmill.
FLOOR_PERCENTILE = 5  # of a sole's heights: where it is down, ignoring a frame that dips
STILLEST_PERCENTILE = 10  # of a foot's speeds in a gait: even a sprinter's foot is down for longer
STILLEST_SHARE = 0.4  # of a stance is measured. The rest may be the foot landing, leaving or skimming
RESTING_SHARE = 0.1  # of a clip: feet that rest for this long stand on something that does not move
STEPPING_SHARE = 0.3  # of the time, a body that steps has some feet down and others up
BELT_PERCENTILE = 65  # of the low feet's backward speeds: above the median, since they slow at each end of a stance
BELT_SHARE = 0.55  # of the time, the low feet on a treadmill move with it

# Telling a fault from what animators do on purpose.
ACCENT = 2.0  # times the accelerations around it: up to here a sudden move is an accent, as in a punch
CARRY_ON = 0.2  # of a sudden move: a jab that is keyed on purpose goes on this far in the next frame
LANDING = 1.5  # times a joint's greatest acceleration elsewhere: a cycle may start as a foot lands
PLUNGE = 3  # skin that is in the floor only briefly may be this many times deeper
WINGBEAT = 4  # a limb that is this many times deeper than the feet is a wing that dips under a flier's floor
HINGE_AGREEMENT = 0.75  # the length of the mean of a joint's bend axes, above which it is a hinge

# Comparing with the source.
MOVES = 0.08  # in limb lengths: a tip that strays less from its mean (root mean square) is at rest
MINOR_SWING = 0.6  # the hind legs carry a gait, and any other difference in swing counts for this much
BETTER_IN_STEP = 0.15  # the gain in correlation at which a shift in time explains a difference
OVERDONE = 1.5  # a rise that is too large shows this much sooner than one that is too small
ONE_LIMB = 1.5  # one limb may point this much further off than a pair of them
IN_TOUCH = 0.4  # an arm must point elsewhere to reach the skin of another build, so its angle counts for this much
TOUCH_BEGUN = 0.25  # the weight of a touch from which it, and not the source's angles, leads the arm
LUNGE = 0.75  # of a strike's length: a whole trunk that moves this far reads as the same strike
TURNS = 0.1  # the range of a rotation matrix's entries, about 6°, above which a bone is animated
MAIN_MOTION = 3.0  # an unpaired limb that moves this many times more than any paired one is what the clip is about
LEFT_TO_EXAMPLES = 0.25  # of the body's bone length: with less unpaired, an example would change little
