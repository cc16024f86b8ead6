"""What puts each limb of a control rig on IK or on FK: a custom property, or the constraints' own influence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import bpy

from .channels import Property, read_property, write_property
from .stand_in import StandIn, stand_in
from .steering import chain_of, ik_constraints

_COPYING = ("COPY_TRANSFORMS", "COPY_ROTATION")
_WIDEST = 100  # a property with a wider range is taken to switch between 0 and 1


@dataclass(frozen=True)
class Switch:
    bones: frozenset[str]  # the deforming bones that it hands over
    paths: tuple[str, ...]
    ik: float  # the value of each path
    fk: float

    def value(self, mode: str) -> float:
        return self.ik if mode == "IK" else self.fk

    def mode(self, value: float) -> str:
        return "IK" if abs(value - self.ik) <= abs(value - self.fk) else "FK"

    def mode_on(self, rig: bpy.types.Object) -> str:
        return self.mode(read_property(rig, self.paths[0], 0))


def switches_of(rig: bpy.types.Object, scene: bpy.types.Scene) -> list[Switch]:
    """Each is tried both ways on a stand-in, so its name does not matter."""
    with stand_in(rig, scene) as copy:
        if data := copy.rig.animation_data:
            data.use_tweak_mode = data.use_nla = False
            data.action = None
        tried = [_tried(copy, paths) for paths in dict.fromkeys((*_properties(rig), *_influences(rig)))]
    return sorted(filter(None, tried), key=lambda switch: len(switch.bones))


def switch_for(switches: list[Switch], bone: str) -> Switch | None:
    """A limb's own switch comes before one for the whole rig."""
    return next((switch for switch in switches if bone in switch.bones), None)


def chosen_switches(rig: bpy.types.Object, scene: bpy.types.Scene) -> dict[Property, tuple[Switch, float]]:
    """The value for each property that the animator has decided. Its default is what the rig had before."""
    rows = [row for row in rig.m2m_body.limbs if row.bone in rig.data.bones]
    switches = switches_of(rig, scene) if rows else []
    return {
        Property(path, 0, True, switch.value(row.before)): (switch, switch.value(row.mode))
        for row in rows
        if (switch := switch_for(switches, row.bone))
        for path in switch.paths
    }


def _drivers(rig: bpy.types.Object) -> dict[str, bpy.types.Driver]:
    return {curve.data_path: curve.driver for curve in rig.animation_data.drivers} if rig.animation_data else {}


def _properties(rig: bpy.types.Object) -> Iterator[tuple[str, ...]]:
    """The custom properties that turn an IK or a copying constraint on and off."""
    drivers = _drivers(rig)
    for constraint in (each for bone in rig.pose.bones for each in bone.constraints if each.type in ("IK", *_COPYING)):
        paths = (constraint.path_from_id(name) for name in ("influence", "mute", "enabled"))
        for variable in (variable for path in paths if path in drivers for variable in drivers[path].variables):
            read = variable.targets[0]
            is_custom = variable.type == "SINGLE_PROP" and read.id == rig and read.data_path.endswith('"]')
            if is_custom and read_property(rig, read.data_path, 0) is not None:
                yield (read.data_path,)


def _influences(rig: bpy.types.Object) -> Iterator[tuple[str, ...]]:
    """For an IK constraint that nothing drives: its influence, and that of the foot's hold on the same control."""
    drivers = _drivers(rig)
    for bone, reaching in ik_constraints(rig):
        target = rig.pose.bones.get(reaching.subtarget) if reaching.target == rig else None
        family = {each.name for each in (target, *target.children_recursive)} if target else set()
        below = (each for child in bone.children_recursive for each in child.constraints)
        holding = [each for each in below if getattr(each, "subtarget", None) in family]
        paths = tuple(each.path_from_id("influence") for each in (reaching, *holding))
        # In a mechanism with a switch, the IK chain is always on and the switch is elsewhere.
        if drivers.keys().isdisjoint(paths) and not bone.name.startswith("MCH-"):
            yield paths


def _tried(copy: StandIn, paths: tuple[str, ...]) -> Switch | None:
    before, ends = [read_property(copy.rig, path, 0) for path in paths], _range_of(copy.rig, paths[0])
    on_ik = []
    for values in ([ends[0]] * len(paths), [ends[1]] * len(paths), before):
        for path, value in zip(paths, values, strict=True):
            write_property(copy.rig, path, 0, value)
        copy.rig.update_tag(refresh={"OBJECT"})
        on_ik += [_on_ik(copy.evaluated(0))] if values is not before else []
    if on_ik[0] == on_ik[1]:
        return None
    ik, fk = ends if len(on_ik[0]) > len(on_ik[1]) else ends[::-1]
    return Switch(frozenset(on_ik[0] ^ on_ik[1]), paths, ik, fk)


def _range_of(rig: bpy.types.Object, path: str) -> tuple[float, float]:
    if path.endswith('"]'):
        owner, _, key = path[:-2].rpartition('["')
        shown = (
            (rig.path_resolve(owner) if owner else rig).id_properties_ui(bpy.utils.unescape_identifier(key)).as_dict()
        )
        low, high = shown.get("min", 0), shown.get("max", 1)
        if high - low <= _WIDEST:
            return float(low), float(high)
    return 0.0, 1.0


def _is_on(constraint: bpy.types.Constraint) -> bool:
    return bool(constraint.enabled and constraint.influence > 0.5)


def _on_ik(rig: bpy.types.Object) -> set[str]:
    """The deforming bones that are in an IK chain, or take their rotation from a bone that is."""
    bones = rig.pose.bones
    chained = {name for bone, each in ik_constraints(rig) if _is_on(each) for name in chain_of(bone, each)}

    @cache
    def leader(name: str) -> str | None:
        copying = (c for c in bones[name].constraints if c.type in _COPYING and c.owner_space in ("WORLD", "POSE"))
        copied = [each.subtarget for each in copying if _is_on(each) and each.target and each.subtarget in bones]
        return copied[-1] if copied else bones[name].parent and bones[name].parent.name

    def follows(name: str | None) -> bool:
        seen = set()
        while name and name not in seen and name not in chained:
            seen.add(name)
            name = leader(name)
        return name in chained

    return {bone.name for bone in bones if bone.bone.use_deform and follows(bone.name)}
