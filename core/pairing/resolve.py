"""From the names in a file to the bones of two rigs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..rig.names import BoneFinder
from ..rig.roles import bone_for_role
from .formats import BoneMap, NamedPair, rokoko_source


def resolve(bone_map: BoneMap, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[NamedPair], list[str]]:
    """The pairs whose bones both exist, and a sentence for each of the others."""
    source_finder, target_finder = BoneFinder(sources), BoneFinder(targets)
    written = list(bone_map.pairs)
    notes = []
    for key, synonyms in bone_map.synonyms.items():
        if pair := _from_synonyms(key, synonyms, (sources, source_finder), (targets, target_finder)):
            written.append(pair)
        else:
            notes.append(f'Left out "{key}": its names ({", ".join(synonyms)}) do not give a bone on both rigs.')
    pairs: dict[tuple[str, str], NamedPair] = {}
    for pair in written:
        source, target = source_finder.matches(pair.source), target_finder.matches(pair.target)
        faults = [_fault("source", pair.source, source), _fault("target", pair.target, target)]
        if any(faults):
            notes.append(f"Left out {pair.source} > {pair.target}: {', and '.join(filter(None, faults))}.")
            continue
        found = replace(pair, source=source[0], target=target[0])
        if pairs.setdefault((found.source, found.target), found) != found:
            notes.append(f"{pair.source} > {pair.target} is listed twice with different settings; the first is used.")
    return list(pairs.values()), notes


def _fault(rig: str, written: str, matches: list[str]) -> str:
    if not written.strip():
        return f"it names no {rig} bone"
    if not matches:
        return f'the {rig} has no bone "{written}"'
    if len(matches) > 1:
        return f'"{written}" could be the {rig}\'s ' + " or ".join(f'"{name}"' for name in matches)
    return ""


_Rig = tuple[Sequence[str], BoneFinder]


def _from_synonyms(key: str, synonyms: list[str], source: _Rig, target: _Rig) -> NamedPair | None:
    """Rokoko lists names without saying which rig each belongs to."""
    custom = rokoko_source(key)
    in_source = [name for name in synonyms if source[1].matches(name)]
    in_target = [name for name in synonyms if target[1].matches(name)]
    if not in_source and not in_target:
        return None
    only_source = [name for name in in_source if name not in in_target]
    only_target = [name for name in in_target if name not in in_source and name != custom]
    source_name = (
        custom or next(iter(only_source), None) or bone_for_role(source[0], key) or next(iter(in_source), None)
    )
    corrected = [name for name in in_target if name.casefold() != (source_name or "").casefold()]
    target_name = next(iter(only_target + corrected + in_target), None) or bone_for_role(target[0], key)
    return NamedPair(source_name, target_name) if source_name and target_name else None
