"""Each term of the objective, alone: what it asks for, and that its Jacobian is its slope."""

import numpy as np
import pytest
from core_bodies import posable_beast

from motion2motion.core.anatomy.anatomy import UP
from motion2motion.core.maths import rotation as rot
from motion2motion.core.solver.posing.body import Anchors
from motion2motion.core.solver.posing.gauss_newton import minimise
from motion2motion.core.solver.posing.gauss_newton import moved as moved_by
from motion2motion.core.solver.posing.jacobian import RowTable
from motion2motion.core.solver.terms.floor import Floor, Resting, Surface
from motion2motion.core.solver.terms.gravity import Gravity
from motion2motion.core.solver.terms.joint_ranges import JointRanges
from motion2motion.core.solver.terms.limbs_apart import Capsules, LimbsApart
from motion2motion.core.solver.terms.orientation import Orientation
from motion2motion.core.solver.terms.points import Points
from motion2motion.core.solver.terms.prior import Prior
from motion2motion.core.solver.terms.self_collision import SelfCollision, find_volumes
from motion2motion.core.solver.terms.term import State
from motion2motion.core.solver.terms.tips import Tips
from motion2motion.core.steps import finish

pytestmark = pytest.mark.every_blender
FIRM = np.full((1, 1), 300, "f")


@pytest.fixture(scope="module")
def body():
    return posable_beast()


def nothing(body, frames=1):
    return np.zeros((frames, len(body.tree.joints) + 1, 3), "f")


def moved(body, start, unknowns):
    pose = moved_by(body, start.cut(np.zeros(len(unknowns), int)), unknowns.astype("f"))
    return State(body, pose, unknowns[:, 1:])


def solved(body, *terms, start=None):
    pose, _ = finish(minimise(body, start or body.stance, [Prior(), *terms], np.zeros(1, int), 30, nothing(body)))
    return State(body, pose, None)


def level(height):
    return Surface(np.full((1, 1), height, "f"))


def tips_term(body, pose, near, move=(0, 0, 0)):
    bases = body.tree.indices[[limb.joints[0] for limb in body.anatomy.limbs]]
    places, shares = body.tips.at(pose) + np.float32(move), np.full((1, len(bases)), near, "f")
    return Tips(body.tips, bases, places, places - pose.points[:, bases], shares, FIRM + 0 * shares)


def drawn_in(body):
    """A pose with a front foot in the side of the chest."""
    volumes, pose = find_volumes(body), body.stance.cut(slice(None))
    shoulder = body.tree.indices[body.anatomy.skeleton.index("front_thigh.L")]
    foot = volumes.balls.cut(volumes.balls.indices == shoulder + 2).at(pose)[0, 0]
    base = pose.points[0, shoulder]
    pose.local[:, shoulder] = rot.between(foot - base, np.float32((-0.09, 0.45, 0.02)))
    pose.update()
    return volumes, pose


def between_feet(body):
    starts = Anchors(body.ends, np.zeros((len(body.ends), 3), "f"))
    ends = Anchors(body.ends, np.random.default_rng(0).normal(0, 0.1, (len(body.ends), 3)).astype("f"))
    return Capsules(starts, ends, np.array([[0, 1], [2, 3], [0, 2]]), np.full(3, 0.5, "f"))


TERMS = {
    "points": lambda body, pose: Points(body.trunk, body.trunk.at(pose), np.ones((1, 3, 3), "f")),
    "tips on the ground": lambda body, pose: tips_term(body, pose, 1),
    "free tips": lambda body, pose: tips_term(body, pose, 0),
    "orientation": lambda body, pose: Orientation(
        body.ends, pose.rotations[:, body.ends], rot.IDENTITY, np.ones((1, len(body.ends), 3), "f")
    ),
    "floor": lambda body, pose: Floor(level(0), np.zeros(1, "f"), FIRM),
    "resting": lambda body, pose: Resting(level(0), np.zeros((1, 1), "f"), FIRM),
    "gravity": lambda body, pose: Gravity(level(-1), FIRM),
    "self-collision": lambda body, pose: SelfCollision(find_volumes(body), FIRM),
    "limbs apart": lambda body, pose: LimbsApart.about(body, pose, between_feet(body), FIRM, 30),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TERMS)
def test_the_jacobian_is_the_slope_of_the_residuals(body, name, seed):
    base = drawn_in(body)[1] if name == "self-collision" else body.stance
    start = moved(
        body, base, np.random.default_rng(seed).normal(0, 0.08 if base is body.stance else 0.01, nothing(body).shape)
    ).pose
    term, state = TERMS[name](body, start), moved(body, start, nothing(body))
    rows = term.rows(state)
    table, count = RowTable(state, [rows]), rows.residuals.shape[1]
    linear = table.linearised(np.zeros(1, int), np.arange(count)[None])
    jacobian = np.zeros((count, *nothing(body).shape[1:]))
    matrix = linear.matrix(np.ones((1, count), "f"), np.ones((1, 3, len(linear.movers)), "f"))
    jacobian[:, linear.movers] = matrix.reshape(count, 3, -1).swapaxes(1, 2)

    slopes, step = np.zeros_like(jacobian), 1e-3
    for index in np.ndindex(*jacobian.shape[1:]):
        nudge = nothing(body)
        nudge[0][index] = step
        less, more = (moved(body, start, sign * nudge) for sign in (-1, 1))
        less, more = (RowTable(each, [term.rows(each)]).residuals[0] for each in (less, more))
        slopes[:, index[0], index[1]] = (less - more) / (2 * step)
    counts = table.weights[0] > 0
    if name == "resting":  # it moves the whole body, and bends no limb to reach the floor
        assert not jacobian[:, 1:].any()
        slopes[:, 1:] = 0
    if name == "free tips":  # a free limb does not pull on the trunk that it hangs from
        trunk = 1 + np.flatnonzero(body.anatomy.sides[list(body.tree.joints)] == 0)
        assert not jacobian[:, trunk].any()
        slopes[:, trunk] = 0
    assert np.abs(slopes[counts]).max() > 0.3
    assert np.abs(jacobian - slopes)[counts].max() < 0.02


@pytest.mark.parametrize("name", ["prior", "ranges"])
def test_a_term_on_the_joints_own_angles_falls_one_for_one(body, name):
    angles = nothing(body)[:, 1:] + 0.3
    term = Prior() if name == "prior" else JointRanges(0 * angles - 0.1, 0 * angles + 0.1)
    less, more = (term.rows(State(body, body.stance, angles + change)) for change in (0, 0.01))
    assert np.allclose((less.residuals - more.residuals) / 0.01, 1, atol=1e-3) and (less.weights > 0).all()


def test_feet_reach_their_places_while_the_pelvis_sinks(body):
    tips, lower = tips_term(body, body.stance, 1, (0, -0.1, 0)), body.trunk.at(body.stance) - 0.1 * UP
    start = body.stance.cut(slice(None))
    start = body.shifted(start, -0.1 * UP[None])
    pose = solved(body, tips, Points(body.trunk.cut([0]), lower[:, :1], np.full((1, 1, 3), 100, "f")), start=start).pose
    assert np.abs(body.tips.at(pose) - tips.places)[..., :2].max() < 0.003
    assert np.abs(body.trunk.at(pose) - lower)[:, 0].max() < 0.01


def test_a_joint_takes_the_rotation_that_is_asked_of_it(body):
    wanted = rot.from_vector(np.float32([[[0.4, 0, 0]]])) @ body.stance.rotations[:, body.ends[:1]]
    pose = solved(body, Orientation(body.ends[:1], wanted, rot.IDENTITY, np.full((1, 1, 3), 100, "f"))).pose
    assert np.abs(pose.rotations[:, body.ends[:1]] - wanted).max() < 0.01


def test_the_floor_pushes_and_never_pulls_and_resting_only_pulls(body):
    def lowest(term):
        return solved(body, term).lowest_heights.min()

    none = np.zeros((1, 1), "f")
    assert lowest(Floor(level(0.1), none, FIRM)) == pytest.approx(0.1, abs=0.005)
    assert lowest(Floor(level(-0.1), none, FIRM)) == pytest.approx(0, abs=0.005)
    assert lowest(Resting(level(-0.1), none, FIRM)) == pytest.approx(-0.1, abs=0.005)
    assert lowest(Resting(level(0.1), none, FIRM)) == pytest.approx(0, abs=0.005)


def test_a_knee_that_starts_bent_backward_is_brought_within_its_range(body):
    knee, pose = body.tree.indices[body.anatomy.legs[0].part.main[1]], body.stance.cut(slice(None))

    def bend():
        upper, lower = np.diff(pose.points[0, knee - 1 : knee + 2], axis=0)
        return np.cross(upper, lower)[0]

    natural = bend()
    pose.local[:, knee] = rot.from_vector(np.float32([-np.sign(natural), 0, 0]))
    pose.update()
    assert bend() * natural < 0
    pose, _ = JointRanges.clamping(body, pose, np.zeros((1, len(body.tree.joints)), "f"))
    assert bend() * natural > 0


def test_a_foot_in_the_chest_comes_out(body):
    volumes, start = drawn_in(body)
    assert (volumes.nearest - volumes.measure(start)[1]).max() > 0.01
    pose = solved(body, SelfCollision(volumes, FIRM), start=start).pose
    assert (volumes.nearest - volumes.measure(pose)[1]).max() < 0.005
