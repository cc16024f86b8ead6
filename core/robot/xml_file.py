"""What the two formats share: XML that cannot blow up, and numbers in its attributes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ..errors import UserError
from ..maths.arrays import Array

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 250
_LARGEST = 1e30


class Unreadable(UserError):
    """The end of a sentence that starts with the file's name."""


def parse(path: Path, most_bytes: int = MAX_BYTES) -> Element:
    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise UserError(f'"{path.name}" declares the XML entity "{name}", and entities are not supported.')

    # With no namespaces, since simulators' tags such as <drake:proximity> often lack their declaration.
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.buffer_text, parser.EntityDeclHandler = builder.data, True, refuse_entity
    try:
        if not path.is_file():
            raise UserError(f'There is no file "{path}".')
        if path.stat().st_size > most_bytes:
            raise UserError(f'"{path.name}" is larger than the limit of {most_bytes // 2**20} MB.')
        parser.Parse(path.read_bytes().lstrip(b" \t\r\n"), True)
    except OSError as error:
        raise UserError(f'"{path}" cannot be read: {error.strerror}.') from error
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise UserError(f'"{path.name}" is not well-formed XML ({error}).') from error
    return builder.close()


def is_file(path: Path) -> bool:
    """A name from a robot's file may be too long for the system, or lead through a folder that is closed."""
    return os.path.isfile(path)  # noqa: PTH113


def check_depth(root: Element) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise Unreadable(f"nests its elements more than {MAX_DEPTH} deep")


def check_unique(names: Iterable[str], what: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise Unreadable(f'has two {what} named "{name}"')
        seen.add(name)


def all_numbers(attributes: Mapping[str, str], key: str) -> Array:
    text = attributes.get(key, "")
    try:
        values = np.array(text.split(), float)
    except ValueError:
        advice = ". Run xacro on it first" * ("${" in text)
        raise Unreadable(f'has {key}="{text[:60]}", which is not numbers{advice}') from None
    if np.isnan(values).any():
        raise Unreadable(f'has {key}="{text[:60]}", which is not numbers')
    return values


def numbers(attributes: Mapping[str, str], key: str, default: Sequence[float], is_bound: bool = False) -> Array:
    """As many as the default has. Only a bound may be infinite."""
    if not len(values := all_numbers(attributes, key)):
        return np.array(default, float)
    if len(values) != len(default) or not (is_bound or (np.abs(values) < _LARGEST).all()):
        raise Unreadable(f'has {key}="{attributes[key][:60]}", where it needs {len(default)} finite numbers')
    return values


def number(attributes: Mapping[str, str], key: str, default: float, is_bound: bool = False) -> float:
    return float(numbers(attributes, key, [default], is_bound)[0])


def direction(values: Array, what: str) -> Array:
    if (size := np.linalg.norm(values)) < 1e-12:
        raise Unreadable(f"gives {what} no direction")
    return values / size
