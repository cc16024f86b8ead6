"""The solve leaves its plan alone. The preview solves many blocks from one plan, and they share its arrays."""

import numpy as np
import pytest
import rigs

from motion2motion.core.steps import finish
from motion2motion.scene.transfer.transfer import Transfer


def arrays_in(value, seen):
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item, seen)
    elif type(value).__module__.startswith("motion2motion"):
        yield from arrays_in(getattr(value, "__dict__", None), seen)


@pytest.mark.parametrize("body", [rigs.quadruped, rigs.biped])
@pytest.mark.parametrize("move", [rigs.attack, lambda rig: rigs.walk(rig, cycles=3, travel=True)])
def test_a_solve_writes_to_no_array_of_the_cast(scene, body, move):
    source, target = rigs.biped(), body("Target", size=0.8)
    move(source)
    rigs.set_up(target, source, [rigs.walk(target, "Example")], variation=0.5, floor_offset=0.02)
    transfer = Transfer()
    finish(transfer.update_steps(target, scene))
    arrays = list(arrays_in(transfer.plan.cast, set()))
    assert len(arrays) > 100
    for array in arrays:
        array.flags.writeable = False
    first, again = (finish(transfer.solve_steps(0, transfer.count)) for _ in range(2))
    assert np.array_equal(first.rotations, again.rotations) and np.array_equal(first.locations, again.locations)
