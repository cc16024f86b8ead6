"""Rewrites a binary FBX file in the ASCII form, which Blender cannot write."""

import array
import base64

from io_scene_fbx import parse_fbx


def _value(value, kind):
    if kind == "S":
        return '"{}"'.format("::".join(value.decode().split("\0\1")[::-1]).replace('"', "&quot;"))
    if kind == "R":
        return f'"{base64.b64encode(value).decode()}"'
    return "T" if kind in "BC" else repr(value)


def _lines(element, indent):
    name = f"{indent}{element.id.decode()}: "
    if element.props and isinstance(values := element.props[0], array.array):
        return [f"{name}*{len(values)} {{", f"{indent}\ta: {','.join(map(repr, values))}", f"{indent}}}"]
    name += ", ".join(map(_value, element.props, element.props_type.decode()))
    if element.props and not element.elems:
        return [name]
    return [f"{name} {{", *(line for child in element.elems for line in _lines(child, indent + "\t")), f"{indent}}}"]


def as_text(path):
    sections = parse_fbx.parse(str(path))[0].elems
    return "\n".join(["; FBX 7.4.0 project file", *(line for one in sections for line in _lines(one, "")), ""])
