"""A tracker that sends to ports which the test has opened on this machine, on a clock of the test's own."""

import select
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
import rigs
import vmc_stream

from motion2motion.scene.live import listener, listening, port


class Tracker:
    def __init__(self):
        self.now = 0.0

    def listen(self, target):
        bpy.context.scene.m2m.target = target
        assert bpy.ops.m2m.listen(port=0) == {"FINISHED"}
        return target.m2m_live.port

    def send(self, target, *datagrams):
        opened = listening.listener_of(target).port
        vmc_stream.send(opened.number, *datagrams)
        assert select.select([opened], [], [], 5)[0]

    def tick(self):
        self.now += 1 / 30
        listening.tend()

    def play(self, target, poses, bones=None, **options):
        """The places of the target's bones after each frame. A pose that is None is a silent frame."""
        places = []
        for pose in poses:
            if pose is not None:
                self.send(target, vmc_stream.bundle(*vmc_stream.messages(pose, self.now, **options)))
            self.tick()
            places.append(rigs.places(rigs.pose(target, bones)))
        return np.array(places)


@pytest.fixture
def tracker(scene, monkeypatch):
    scene.render.fps, made = 30, Tracker()
    monkeypatch.setattr(listener, "time", SimpleNamespace(monotonic=lambda: made.now))
    monkeypatch.setattr(port, "time", SimpleNamespace(perf_counter=lambda: made.now))  # a tick reads all that waits
    yield made
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)  # which closes every port


@pytest.fixture
def beast(scene):
    """A quadruped that plays its trot, and has no set-up."""
    target = scene.m2m.target = rigs.quadruped(root=True)
    rigs.walk(target, "Trot")
    return target
