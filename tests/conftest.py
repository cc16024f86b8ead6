"""Loads the checkout as `motion2motion`, and gives every test an empty scene in a real Blender."""

import gc
import importlib.util
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# The solver's matrices are small, and spare threads would only take cores from the other workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _load_checkout():
    """The clone's folder can have any name, and another copy may be installed."""
    spec = importlib.util.spec_from_file_location(
        "motion2motion", ROOT / "__init__.py", submodule_search_locations=[str(ROOT)]
    )
    module = sys.modules["motion2motion"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def pytest_configure():
    # Not at import: pytest-blender first reads this file in a Python that has no Blender.
    from hypothesis import settings

    _load_checkout()
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
    settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def add_on():
    sys.modules["motion2motion"].register()
    gc.freeze()  # or each full collection walks every module and test again


@pytest.fixture(autouse=True)
def scene(add_on):
    """The current scene of a new, empty file. After loading another file, use `bpy.context.scene`."""
    import bpy

    from motion2motion.scene.files.scratch import clear_context_owner

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    clear_context_owner()  # an earlier test may have run Rigify
    return bpy.context.scene


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party rigs and clips, which is not part of the repository."""
    folder = Path(os.environ.get("M2M_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"There are no sample rigs in {folder}.")
    return folder


@pytest.fixture
def cli(capfd):
    """Runs the command line in this process, which replaces the open file: `status, out, err = cli("demo", ...)`."""
    from motion2motion.cli import run

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return (status, *capfd.readouterr())

    return call


def pytest_sessionfinish(session, exitstatus):
    session.config.m2m_exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # The bpy wheels can crash or hang as the interpreter shuts down, which would hide the real status.
    if hasattr(config, "m2m_exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.m2m_exit_status)
