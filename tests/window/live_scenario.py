"""Listen from the sidebar to a performer, lose the signal, and record a take."""

import socket
import sys
import time
from importlib import import_module
from pathlib import Path
from threading import Thread

import bpy

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support")]
import driver  # noqa: E402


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


def perform(frames):
    """Sends in real time, to the port that Listen has opened. Returns a function that says whether it is done."""
    send, port = import_module("vmc_stream").send, listener().port.number

    def play():
        for datagrams in frames:
            send(port, *datagrams)
            time.sleep(1 / 30)

    sender = Thread(target=play)
    sender.start()
    return lambda: not sender.is_alive()


def scenario():
    open_the_panel()
    with driver.in_viewport():
        stream = import_module("vmc_stream")
        frames = stream.datagrams(stream.walk(120)[0], 30, split=5, drop=0.05)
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

    is_done = perform(frames[:60])
    yield from driver.until(lambda: is_done() and target().m2m.preview and status() == "Signal lost")
    yield from driver.settle(10)
    yield from driver.shot("live-lost")

    yield from driver.press("m2m.record")
    is_done = perform(frames)
    yield from driver.until(lambda: status().endswith("fps"))
    yield from driver.shot("live-recording")
    yield from driver.until(is_done)
    yield from driver.press("m2m.record")
    row = target().m2m.clips["Take"]
    assert target().animation_data.action == row.action and row.played.frame_range[1] > 60
    yield from driver.shot("live-take")
    yield from driver.press("m2m.stop_listening")
    assert listener() is None


driver.run(scenario)
