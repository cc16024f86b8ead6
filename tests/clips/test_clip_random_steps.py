"""Steps taken at random on a set of clips change no clip but the one that they are meant for."""

import random

import bpy
import pytest
import rigs
from clip_lists import duplicate, pin, stale

from motion2motion.scene.clips import rows
from motion2motion.scene.setup import directing
from motion2motion.scene.transfer import corrections


def marked(blocks, mark):
    return next(block for block in blocks if block.get("mark") == mark)


def direction_of(row):
    """What the animator gave the clip, in values that no renaming changes."""
    state = rows.state_of(row)
    spans = [len(state.get(kind, ())) for kind in ("pins", "ranges", "contacts")]
    fixes = state.get("corrections")
    return spans, state.get("mirror", False), fixes and sorted(rigs.keys_of(fixes).values())


def result_of(row):
    return row.action and sorted(rigs.keys_of(row.action).values())


class Animator:
    """Rigs and the source's actions are found by a mark, since their names change."""

    def __init__(self, seed, folder, target):
        self.random, self.file, self.rigs, self.rig = random.Random(seed), str(folder / "set.blend"), 1, 0
        target["mark"] = 0
        for name in ("Stroll", "March", "Attack"):
            bpy.data.actions[name]["mark"] = name

    @property
    def target(self):
        return marked(bpy.data.objects, self.rig)

    @property
    def open_clip(self):
        return self.rig, rows.open_row(self.target).played["mark"]

    def survey(self, read):
        listed = ((rig, row) for rig in range(self.rigs) for row in marked(bpy.data.objects, rig).m2m.clips)
        return {(rig, row.played["mark"]): read(row) for rig, row in listed}

    def choose_action(self):
        self.target.m2m.source_action = marked(bpy.data.actions, self.random.choice(["Stroll", "March", "Attack"]))

    def click_row(self):
        self.target.m2m.active_clip = self.random.randrange(len(self.target.m2m.clips))

    def choose_rig(self):
        self.rig = self.random.randrange(self.rigs)
        bpy.context.scene.m2m.target = self.target

    def toggle_preview(self):
        self.target.m2m.preview = not self.target.m2m.preview
        bpy.context.scene.frame_set(self.random.randint(1, 30))

    def rename(self):
        blocks = [self.target, self.target.m2m.source, *bpy.data.actions, *self.target.m2m.clips]
        self.random.choice(blocks).name = self.random.choice(["Same", f"Name {self.random.randrange(10**6)}"])

    def move_row(self):
        bpy.ops.m2m.move_clip(step=self.random.choice([-1, 1]))

    def reopen(self):
        bpy.ops.wm.save_as_mainfile(filepath=self.file)
        bpy.ops.wm.open_mainfile(filepath=self.file)

    def undo_and_redo(self):
        bpy.ops.ed.undo_push(message="Before")
        self.choose_action()
        bpy.ops.ed.undo_push(message="After")
        bpy.ops.ed.undo()

    def duplicate(self):
        if self.rigs < 3:
            duplicate(self.target)["mark"] = self.rig = self.rigs
            self.rigs += 1

    def direct(self):
        first = self.random.randint(2, 20)
        self.random.choice(
            [
                lambda: pin(self.target, "head", (2, -0.6, 0.5), first, first + 2),
                lambda: directing.add_row(self.target, "range", (first, first + 5), follow=0.3),
                lambda: directing.add_row(self.target, "contact", (first, first + 3), bone="foot.L"),
                lambda: corrections.set_key(self.target, 'pose.bones["tail.1"].scale', 0, first, 1 + first / 50),
                lambda: setattr(self.target.m2m, "mirror", not self.target.m2m.mirror),
            ]
        )()

    def update_bake(self):
        bpy.ops.m2m.bake(update=True)
        assert rows.open_row(self.target).name not in stale(self.target)

    def bake_all(self):
        bpy.ops.m2m.bake_all()
        assert not stale(self.target)

    def next_step(self):
        steps = [self.choose_action, self.click_row, self.direct, self.update_bake] * 3
        steps += [self.choose_rig, self.toggle_preview, self.rename, self.rename, self.move_row, self.reopen]
        return self.random.choice([*steps, self.undo_and_redo, self.duplicate, self.duplicate, self.bake_all])


def changed(before, after):
    return {clip for clip in before if after[clip] != before[clip]}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_random_sequence_of_steps_on_a_set_of_clips(target, tmp_path, seed):
    animator, done = Animator(seed, tmp_path, target), []
    for _ in range(45):
        step, clip = animator.next_step(), animator.open_clip
        directions, results = animator.survey(direction_of), animator.survey(result_of)
        out_of_date = {(clip[0], animator.target.m2m.clips[name].played["mark"]) for name in stale(animator.target)}
        done.append(step.__name__)
        step()
        bpy.context.view_layer.update()
        rewritten = {"update_bake": {clip}, "bake_all": out_of_date}.get(done[-1], set())
        assert changed(directions, animator.survey(direction_of)) <= ({clip} if done[-1] == "direct" else set()), done
        assert changed(results, animator.survey(result_of)) <= rewritten, done
        for new, (spans, _, fixes) in animator.survey(direction_of).items():
            assert new in directions or done[-1] == "duplicate" or not (any(spans) or fixes), done
