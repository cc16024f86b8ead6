"""What the set-up itself gives cause to doubt. A bake warns of these, and its review finds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import bpy

from ...core.anatomy.anatomy import Anatomy
from ...core.review.findings import Finding, Severity
from ..animation.anatomy import doubt_sentence
from .drivers import drivers_of, undriven_sentence


def undriven_pairs(target: bpy.types.Object) -> list[str]:
    """The paired joints that no control turns."""
    if (drivers := drivers_of(target, must_be_current=False)) is None:
        return []
    bones = [row.target_bone for row in target.m2m.pairs if row.source_bone and row.weight]
    return [drivers.joint_name(bone) for bone in bones if bone in target.data.bones and drivers.is_undriven(bone)]


def cautions(target: Anatomy, source: Anatomy | None, undriven: Sequence[str]) -> Iterator[Finding]:
    for role, body in (("target", target), ("source", source)):
        if body is not None and body.doubt is not None:
            message = f"{doubt_sentence(role, body.doubt)} Settle it in the Body panel."
            yield Finding(
                "unsure_reading", Severity.REVIEW, message, tuple(body.skeleton.names[j] for j in body.doubt.joints)
            )
    for bone in (bone for bone in undriven if bone in target.skeleton.names):
        is_framework = target.part_with(target.skeleton.index(bone)) is not None
        yield Finding(
            "pair_not_driven", Severity.REVIEW if is_framework else Severity.NOTE, undriven_sentence(bone), (bone,)
        )
