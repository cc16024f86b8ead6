"""These tests need numpy alone, and run where there is no Blender."""

import pytest


@pytest.fixture
def add_on():
    """Nothing is registered."""


@pytest.fixture
def scene():
    """No file is opened."""
