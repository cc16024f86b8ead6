"""Times the sidebar with 3 baked clips and with 200: `tests/window/run FOLDER benchmarks/clip_list.py`"""

import sys
import time
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "window"))
import driver as ui  # noqa: E402


def milliseconds(work):
    start = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start)


def grow_to(target, count):
    """Each row has an action and a result of its own. They are copies, since only their number matters here."""
    from motion2motion.scene.clips import rows
    from motion2motion.scene.clips.baking import note_result
    from motion2motion.scene.clips.staleness import Survey

    state, result, survey = rows.state_of(target.m2m.clips[0]), target.m2m.clips[0].action, Survey()
    for number in range(len(target.m2m.clips), count):
        copied = state | {"source_action": state["source_action"].copy()}
        row = rows.add(target, f"Clip {number}", copied, action=result.copy(), in_batch=True)
        note_result(row, bpy.context.scene, survey)


def time_panels(spent):
    """Adds the time of each of the add-on's panels to the last item of `spent`."""

    def timed(draw):
        return lambda self, context: spent.append(spent.pop() + milliseconds(lambda: draw(self, context)))

    for panel in [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("M2M_PT")]:
        panel.draw = timed(panel.draw)


def scenario():
    with ui.in_viewport():
        bpy.ops.m2m.load_demo()
        target, spent = bpy.context.scene.m2m.target, [0.0]
        target.m2m.preview, target.m2m.source_action = False, target.m2m.source.animation_data.action
        bpy.ops.m2m.bake_all()
    yield from ui.open_sidebar()
    time_panels(spent)
    for count in (3, 200):
        with ui.in_viewport():
            grow_to(target, count)
        spent[:] = [0.0]
        for _ in range(120):
            ui.region("UI").tag_redraw()
            yield from ui.settle(2)
            spent.append(0.0)
        draws = spent[:-1]
        with ui.in_viewport():
            clicks = [milliseconds(lambda row=row: setattr(target.m2m, "active_clip", row)) for row in (1, 2, 0) * 3]
            bpy.ops.screen.animation_cancel()
        print(
            f"{count} clips: the sidebar draws in {np.median(draws):.1f} ms, at most {max(draws):.1f} ms. "
            f"A click on a row takes {np.median(clicks):.0f} ms."
        )
    yield from ui.shot("200-clips")


ui.run(scenario)
