"""Steps taken at random, with and without a preview, lose nothing of the user's."""

import random

import bpy
import pytest
import rigs
from test_preview_safety import FRAMES, assert_plays, beast, enter_tweak_mode, our_handlers

import motion2motion
from motion2motion.scene import preview
from motion2motion.scene.animation import actions, bake_record
from motion2motion.scene.preview.manager import previews


class Animator:
    """Does things at random. The rigs are found by a mark, since their names change."""

    def __init__(self, seed, folder):
        self.random, self.file, self.undoable = random.Random(seed), str(folder / "shot.blend"), 0
        beast()["mark"] = True

    @property
    def target(self):
        return next(item for item in bpy.data.objects if item.get("mark"))

    def push(self):
        bpy.ops.ed.undo_push(message="Step")
        self.undoable += 1

    def toggle(self):
        self.target.m2m.preview = not self.target.m2m.preview

    def start(self):
        self.target.m2m.preview = True

    def scrub(self):
        bpy.context.scene.frame_set(self.random.randint(-5, 60))

    def tune(self):
        self.target.m2m.follow = self.random.random()
        self.target.m2m.root_carrier = self.random.choice(["ROOT", "HIPS", "OBJECT"])

    def go_live(self):
        self.target.m2m.live = not self.target.m2m.live

    def undo(self):
        if self.undoable > 1:
            bpy.ops.ed.undo()
            self.undoable -= 1
            if self.random.random() < 0.5:
                bpy.ops.ed.redo()
                self.undoable += 1

    def save(self):
        bpy.ops.wm.save_as_mainfile(filepath=self.file)

    def reopen(self):
        self.save()
        bpy.ops.wm.open_mainfile(filepath=self.file)
        self.undoable = 0
        assert self.target.animation_data.action is not None

    def edit(self):
        rig = self.random.choice([self.target, self.target.m2m.source])
        rigs.set_mode(rig, "EDIT")
        self.scrub()
        rigs.set_mode(rig, "OBJECT")

    def tweak(self):
        enter_tweak_mode(self.target)
        self.random.choice([self.scrub, self.toggle, self.save])()
        self.target.m2m.preview = False
        self.target.animation_data.use_tweak_mode = False

    def rename(self):
        item = self.random.choice([self.target, self.target.m2m.source, *users_actions(), *self.target.data.bones[-3:]])
        item.name = f"Name {self.random.randrange(10**6)}"

    def duplicate(self):
        bpy.context.scene.collection.objects.link(twin := self.target.copy())
        twin["mark"] = False
        bpy.context.view_layer.update()
        assert twin.animation_data.action is not None
        bpy.data.objects.remove(twin)

    def break_a_pair(self):
        pair = self.target.m2m.pairs[0]
        pair.source_bone = pair.target_bone if pair.source_bone == "gone" else "gone"

    def remove_a_pair(self):
        if len(pairs := self.target.m2m.pairs) > 3:
            self.target.m2m.active_pair = self.random.randrange(len(pairs))
            bpy.ops.m2m.remove_pair()

    def remove_an_example(self):
        if examples := self.target.m2m.examples:
            self.target.m2m.active_example = self.random.randrange(len(examples))
            self.random.choice([bpy.ops.m2m.remove_example, lambda: examples.remove(0)])()

    def propose_examples(self):
        bpy.ops.m2m.propose_examples()

    def batch(self):
        pair = self.target.m2m.pairs[0]
        pair.source_bone = pair.target_bone
        assert bpy.ops.m2m.batch() == {"FINISHED"}

    def remove_results(self):
        if clips := self.target.m2m.delivery.clips:
            self.random.choice([clips.clear, lambda: bpy.ops.m2m.remove_clips(every=True)])()

    def adopt_a_result(self):
        """A result that the user has renamed is the user's."""
        for clip in self.target.m2m.delivery.clips[:1]:
            if clip.action:
                clip.action.name = f"Mine {self.random.randrange(10**6)}"

    def replace_the_action(self):
        """For a moment, so that only the preview's pointer holds the target's own."""
        self.start()
        data, own = self.target.animation_data, self.target.m2m.held_action
        if own is not None:
            own.use_fake_user = False
            actions.assign(self.target, data.nla_tracks[0].strips[0].action)
            self.target.m2m.preview = False
            self.remove_an_example()
            self.reopen()
            (own,) = (action for action in bpy.data.actions if action.get("mark"))
            actions.assign(self.target, own)

    def disable(self):
        motion2motion.unregister()
        motion2motion.register()

    def step(self):
        steps = [self.toggle, self.start, self.start, self.scrub, self.tune, self.go_live, self.undo, self.undo]
        steps += [self.save, self.reopen, self.edit, self.tweak, self.rename, self.duplicate, self.break_a_pair]
        steps += [self.remove_a_pair, self.remove_an_example, self.propose_examples, self.replace_the_action]
        steps += [self.batch, self.batch, self.remove_results, self.adopt_a_result]
        chosen = self.random.choice([*steps, self.disable])
        chosen()
        bpy.context.view_layer.update()
        if chosen != self.undo:
            self.push()
        return chosen.__name__


def users_actions():
    return [action for action in bpy.data.actions if not bake_record.is_bake(action)]


def all_keys():
    """Only what a save would keep."""
    return sorted(list(rigs.keys_of(action).values()) for action in users_actions() if action.users)


def adopted():
    return {action.name for action in bpy.data.actions if action.name.startswith("Mine") and action.users}


@pytest.mark.slow
@pytest.mark.every_blender
@pytest.mark.parametrize("seed", range(3))
def test_a_random_sequence_of_steps(tmp_path, seed):
    _, target = rigs.person_and_beast(cycles=1.5)
    target.animation_data.nla_tracks.new().strips.new("Old", 1, rigs.walk(target, "Old", play=False))
    target.m2m.examples.add().action = rigs.walk(target, "Only an example", step=2, play=False)
    own, target.animation_data.action["mark"] = rigs.play(target, FRAMES), True
    animator, keys, handlers, done = Animator(seed, tmp_path), all_keys(), len(our_handlers()), []
    animator.push()
    for _ in range(40):
        results = adopted()
        done.append(animator.step())
        assert results <= adopted() or done[-1] in ("undo", "adopt_a_result"), done
        assert all_keys() == keys, done
        assert (len(bpy.data.objects), len(bpy.data.scenes), len(our_handlers())) == (2, 1, handlers), done
        assert bool(previews.sessions) == animator.target.m2m.preview and not previews.alerts, done
        with preview.paused():
            data = animator.target.animation_data
            assert data.action.get("mark") and data.use_nla, done
            assert_plays(animator.target, own)
    results = adopted()
    animator.target.m2m.examples.clear()
    animator.remove_results()
    for _ in range(2):  # what only an unused block held goes at the second save
        animator.reopen()
    assert (all_keys(), adopted()) == (keys, results), done
    assert_plays(animator.target, own)
