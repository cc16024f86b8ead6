"""The prior: each joint keeps near its start pose, and gives as readily as the examples move it."""

from __future__ import annotations

import numpy as np

from .term import JointRows, State, Term


class Prior(Term):
    def rows(self, state: State) -> JointRows:
        return JointRows(-state.angles, 1 / np.maximum(state.body.ranges.give, np.float32(1e-6)))
