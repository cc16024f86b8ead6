"""Faults for `verdicts.py` to plant. Each turns off one stage of the solver, and the review is not told."""

from dataclasses import replace
from unittest.mock import patch

from motion2motion.core.settings import GaitChoice, Method
from motion2motion.core.solver import plan
from motion2motion.core.solver.casting import cast
from motion2motion.core.solver.posing.whole_body import WholeBody
from motion2motion.core.solver.terms.floor import Floor, Resting
from motion2motion.core.solver.terms.limbs_apart import LimbsApart
from motion2motion.core.solver.terms.points import Points
from motion2motion.core.solver.terms.self_collision import SelfCollision
from motion2motion.core.solver.terms.tips import Tips


def with_settings(**changes):
    prepare = plan.Planner.prepare

    def changed(planner, source, library, keying, pairs, settings, direction):
        return prepare(planner, source, library, keying, pairs, replace(settings, **changes), direction)

    return patch.object(plan.Planner, "prepare", changed)


def without_terms(*kinds):
    problem = WholeBody.problem

    def changed(*arguments):
        pose, terms, guess = yield from problem(*arguments)
        return pose, [term for term in terms if not isinstance(term, kinds)], guess

    return patch.object(WholeBody, "problem", changed)


def with_result_changed(module, name, change):
    function = getattr(module, name)
    return patch.object(module, name, lambda *arguments: change(function(*arguments)))


def with_effort(share):
    def weakened(effort):
        return replace(effort, lunge=share * effort.lunge, shift=share * effort.shift, nod=share * effort.nod)

    return with_result_changed(cast, "cast_effort", weakened)


# Each fault, and the groups of cases that use its stage.
ON_FEET = "gait folded people bare gesture gallop made-gallop two-legs strike"
TUNED = {
    "no foot locking": (with_settings(plant_feet=False), ON_FEET),
    "no floor": (without_terms(Floor, Resting), "air floor gesture death leap"),
    "no collisions": (without_terms(SelfCollision, LimbsApart), "folded people floor death"),
    "no effort": (with_effort(0), "strike hit"),
    "half the effort": (with_effort(0.5), "strike hit"),
    "the source's gait": (with_settings(gait=GaitChoice.SOURCE), "gallop made-gallop two-legs"),
    "no loss of tone": (with_result_changed(plan, "read_action", lambda a: replace(a, tone=0 * a.tone + 1)), "death"),
    "no follow-through": (with_settings(follow_through=0), "leap"),
    "little following": (with_settings(follow=0.3), "gait folded air floor gesture people"),
}
ASIDE = {
    "no limb IK": (without_terms(Tips), "gait people gesture two-legs made-gallop"),
    "no trunk goals": (without_terms(Points), "air floor gesture strike hit"),
    "a third of the effort": (with_effort(1 / 3), "strike hit"),
    "the published method": (with_settings(method=Method.PAPER), "folded air gallop death leap"),
}
