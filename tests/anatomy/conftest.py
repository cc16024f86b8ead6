import characters
import pytest

# The file, and the clips that are taken from it.
SAMPLES = {
    "walk": ("data/cmu/02_01.bvh",),
    "soccer": ("data/cmu/10_03.bvh",),
    "punch": ("yardstick/clips/mannequin/punch.bvh",),
    "trot": ("gauntlet/clips/horse_trot.bvh",),
    "attack": ("data/quaternius/Trex.fbx", "TRex_Attack"),
    "alien": ("data/quaternius/Alien.fbx", "Alien_Walk", "Alien_Idle"),
    "knight": ("data/kaykit/Knight.glb", "Walking_A", "Idle"),
    "fox": ("data/khronos_fox/Fox.glb", "Walk", "Run"),
    "dog": ("data/quaternius/Dog.fbx", "Walking", "Idle"),
    "pony": ("data/quaternius/Horse.fbx", "Walk", "Idle"),
    "frog": ("data/quaternius/Frog.fbx", "Frog_Jump", "Frog_Idle"),
    "raptor": ("data/quaternius/Velociraptor.fbx", "Velociraptor_Walk", "Velociraptor_Idle"),
    "snake": ("data/quaternius/Snake.fbx", "Snake_Walk", "Snake_Idle"),
}


@pytest.fixture
def sample(shared):
    """A real rig as a `Character`, by its name in `SAMPLES`."""
    return lambda name: characters.read(shared / SAMPLES[name][0], *SAMPLES[name][1:])
