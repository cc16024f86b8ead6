"""Pairs go over to another source by the job that each bone does."""

import bpy
import pytest
import rigs
from pairing_rigs import names_in, person, rows, set_up


@pytest.mark.parametrize("scheme", ["CMU", "Numbered"])
def test_own_pairs_stay_the_animators_and_proposals_stay_proposals(scheme):
    old, new, own = names_in("Mixamo"), names_in(scheme), names_in("Unreal")
    target = set_up(person("Mixamo"), person("Unreal"), [(old["neck", 0], "head")])
    target.m2m.pairs[0].weight = 0.5
    bpy.ops.m2m.auto_pair()
    target.m2m.source = None
    target.m2m.source = person(scheme)
    first, *others = target.m2m.pairs
    assert rows(target)[0] == (new["neck", 0], "head") and first.weight == 0.5 and not first.is_proposed
    assert all(row.is_proposed for row in others)
    assert {(new[job], own[job]) for job in new if job[1]} <= set(rows(target))


def test_a_name_that_both_skeletons_have_goes_by_its_job():
    first, second = person("Mixamo"), person("CMU")
    first.data.bones["mixamorig:LeftShoulder"].name = "LeftShoulder"  # a collar bone here, and an upper arm there
    target = set_up(first, person("Unreal"), [("LeftShoulder", "clavicle_l")])
    target.m2m.source = second
    assert rows(target) == [("LeftCollar", "clavicle_l")]
    target.m2m.source = first
    assert rows(target) == [("LeftShoulder", "clavicle_l")]


@pytest.mark.parametrize("fate", ["renamed", "deleted"])
def test_the_old_source_need_not_be_there(fate):
    old, new, own = names_in("Mixamo"), names_in("CMU"), names_in("Unreal")
    jobs = [job for job in old if job[1] or job[0] == "head"]
    target = set_up(person("Mixamo"), person("Unreal"), [(old[job], own[job]) for job in jobs])
    if fate == "renamed":
        target.m2m.source.name = "Take 1"
    else:
        bpy.data.objects.remove(target.m2m.source)
    target.m2m.source = person("CMU")
    assert rows(target) == [(new[job], own[job]) for job in jobs]


def test_an_own_pair_with_no_counterpart_waits_and_the_rest_still_bake():
    source, target, walker = rigs.quadruped("Source"), rigs.quadruped("Target"), rigs.biped()
    rigs.set_up(target, source, [rigs.walk(target)], ["tail.1", *rigs.LEGS])
    rigs.walk(walker, travel=True)
    target.m2m.source = walker
    assert rows(target) == [("", "tail.1"), *((bone, bone) for bone in rigs.LEGS)]
    rigs.bake(target)
    assert rigs.places(rigs.play(target, [rigs.CYCLE], ["hips"]))[0, 0, 1] < 0
