"""Listen from the sidebar to the shared `vmc-send`, lose its signal, record a take and open it as a clip.

`PYTHON` names an interpreter that has the sender's packages. It sends only to the port that Listen has opened.
"""

import os
import socket
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver  # noqa: E402

SHARED = Path(os.environ.get("M2M_SHARED", driver.ROOT.parent / "shared"))


def target():
    return driver.window().scene.m2m.target


def listener():
    return import_module("motion2motion.scene.live.listening").listener_of(target())


def status():
    return import_module("motion2motion.panels.live").status_of(listener())[0]


def open_the_panel():
    """A script cannot open a panel, so it is registered again as one that starts open."""
    panel = import_module("motion2motion.panels.live").M2M_PT_live
    bpy.utils.unregister_class(panel)
    panel.bl_options = set()
    bpy.utils.register_class(panel)


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def perform(clip, *options):
    sender = [os.environ.get("PYTHON", "python3"), SHARED / "tools" / "vmc-send", SHARED / "data" / "cmu" / clip]
    return subprocess.Popen([*sender, "--port", str(listener().port.number), *options])


def scenario():
    open_the_panel()
    with driver.in_viewport():
        bpy.ops.m2m.load_demo()
        setup, person = target().m2m, target().m2m.source
        setup.preview, setup.source = False, None
        setup.pairs.clear()
        bpy.data.batch_remove([person, *person.children])
        driver.window().scene.m2m.show_pairs = False
    if driver.window().screen.is_animation_playing:
        bpy.ops.screen.animation_cancel()
    target().m2m_live.port = free_port()
    yield from driver.open_sidebar()
    yield from driver.shot("live-closed")
    yield from driver.press("m2m.listen")
    assert status() == f"Waiting on port {target().m2m_live.port}"
    yield from driver.shot("live-waiting")

    with perform("02_01.bvh") as sender:
        yield from driver.until(lambda: target().m2m.preview)
        yield from driver.until(lambda: sender.poll() is not None and status() == "Signal lost")
    yield from driver.settle(10)
    yield from driver.shot("live-lost")

    yield from driver.press("m2m.record")
    with perform("05_06.bvh", "--drop", "0.05", "--split", "5") as sender:
        yield from driver.until(lambda: status().endswith("fps"))
        yield from driver.shot("live-recording")
        yield from driver.until(lambda: sender.poll() is not None)
    yield from driver.press("m2m.record")
    row = target().m2m.clips["Take"]
    assert target().animation_data.action == row.action and row.played.frame_range[1] > 60
    yield from driver.shot("live-take")
    yield from driver.press("m2m.stop_listening")
    assert listener() is None


driver.run(scenario)
