"""When the port is open, to whom, and what a flood can do."""

import select
import socket
from types import SimpleNamespace

import bpy
import pytest
import rigs
import vmc_stream

import motion2motion
from motion2motion.core.errors import UserError
from motion2motion.scene.live import listening, port

pytestmark = pytest.mark.every_blender


def is_free(number):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", number))
        except OSError:
            return False
    return True


@pytest.fixture
def asked(monkeypatch):
    """The addresses that the add-on asks for. Whichever it is, the socket is bound to this machine."""
    addresses = []

    class Confined(socket.socket):
        def bind(self, address):
            addresses.append(address[0])
            super().bind(("127.0.0.1", address[1]))

    monkeypatch.setattr(socket, "socket", Confined)
    return addresses


def test_the_network_needs_both_the_users_choice_and_online_access(tracker, beast, asked, monkeypatch):
    app = SimpleNamespace(online_access=False)
    monkeypatch.setattr(port, "bpy", SimpleNamespace(app=app))
    with pytest.raises(RuntimeError, match="turn on Allow Online Access"):
        bpy.ops.m2m.listen(port=0, network=True)
    assert not asked and listening.listener_of(beast) is None
    app.online_access = beast.m2m_live.network = True  # a box that was ticked in someone else's file
    bpy.ops.m2m.listen(port=0)
    bpy.ops.m2m.listen(port=0, network=True)
    assert asked == ["127.0.0.1", "0.0.0.0"]
    tracker.tick()
    assert listening.listener_of(beast)
    app.online_access = False
    tracker.tick()
    assert is_free(beast.m2m_live.port) and "Allow Online Access" in listening.note(beast)


def test_a_port_that_is_taken_or_impossible_gets_one_sentence_and_changes_nothing(tracker, beast):
    before = rigs.user_data()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        number = other.getsockname()[1]
        with pytest.raises(RuntimeError, match=rf"^Error: Port {number} is in use, [^.]*\.\s*$"):
            bpy.ops.m2m.listen(port=number)
    with pytest.raises(UserError, match="no port 70000"):
        port.Port(70_000)
    assert listening.listener_of(beast) is None and rigs.user_data() == before
    number, bpy.context.scene.m2m.target = tracker.listen(beast), rigs.biped()
    with pytest.raises(RuntimeError, match=f'"Beast" listens on port {number} already'):
        bpy.ops.m2m.listen(port=number)


def reregister(target):
    motion2motion.unregister()
    motion2motion.register()


ENDINGS = {
    "stop": lambda target: bpy.ops.m2m.stop_listening(),
    "another file": lambda target: bpy.ops.wm.read_homefile(use_empty=True),
    "unregister": reregister,
    "no Live Input": lambda target: (setattr(target.m2m, "live", False), listening.tend()),
    "no source": lambda target: (bpy.data.objects.remove(target.m2m.source), listening.tend()),
    "no target": lambda target: (bpy.data.objects.remove(target), listening.tend()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_port_closes(tracker, beast, ending):
    poses, _ = vmc_stream.walk(6)
    number = tracker.listen(beast)
    tracker.play(beast, poses)
    assert beast.m2m.preview and not is_free(number)
    ENDINGS[ending](beast)
    assert is_free(number)
    if ending in ("stop", "unregister"):
        assert beast.animation_data.action.name == "Trot" and not beast.m2m.preview


def test_a_flood_is_read_for_a_moment_and_the_rest_waits(monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr(port, "time", SimpleNamespace(perf_counter=lambda: next(ticks) / 1000))
    opened = port.Port(0)
    try:
        vmc_stream.send(opened.number, *[b"flood"] * 50)
        assert select.select([opened], [], [], 5)[0]
        assert 3 <= len(list(opened.datagrams(0.004))) <= 5 and select.select([opened], [], [], 5)[0]
    finally:
        opened.close()
