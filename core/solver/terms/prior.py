"""The prior: each joint stays near its start pose, with a tolerance that grows with its motion in the examples."""

from __future__ import annotations

import numpy as np

from .term import JointRows, State, Term


class Prior(Term):
    def rows(self, state: State) -> JointRows:
        return JointRows(-state.angles, 1 / np.maximum(state.body.ranges.compliance, np.float32(1e-6)))
