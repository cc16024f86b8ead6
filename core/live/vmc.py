"""VMC's messages, gathered into frames. Unknown, mistyped and non-finite messages are skipped."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from . import osc
from .humanoid import HIPS, INDEX, NAMES, SIDES

Row = tuple[float, ...]  # a position and a unit quaternion (x, y, z, w), on Unity's axes

MOST_EXPRESSIONS = 256  # ARKit's and VRM's together are under 100. Beyond this, the least recent is dropped
_LONGEST_NAME = 63  # bytes, as for a shape key
_FARTHEST = 1e5  # metres
_ROOT = len(NAMES)  # its row comes after the bones'
_UNMOVED: Row = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_ROW, _FLOAT, _STATUS = struct.Struct(">7f"), struct.Struct(">f"), struct.Struct(">4i")
_BRIDGED = 3  # frames that a missing bone is extrapolated for. After that it holds its last value
_CLOCK_MEMORY = 8  # frames: a sender with no /VMC/Ext/T message for this long has no clock
_UNITY_NAMES = {name.encode(): index for name, index in INDEX.items()}
# VRM 1.0 names the thumb's bones one step off Unity's.
_VRM_THUMBS = {
    f"{side}Thumb{vrm}".encode(): INDEX[f"{side}Thumb{unity}"]
    for side, _ in SIDES
    for vrm, unity in (("Metacarpal", "Proximal"), ("Proximal", "Intermediate"))
}


@dataclass(frozen=True, eq=False)
class Frame:
    rows: tuple[Row, ...]  # each humanoid bone's local transform, with the hips' in world space
    sent: frozenset[int]  # the bones that have ever come
    clock: float | None  # the sender's, in seconds
    is_tracked: bool
    face: Mapping[str, float]


class Decoder:
    """A frame ends with the datagram that holds its time or status message, or else when a bone is sent again."""

    def __init__(self) -> None:
        self._rows: list[Row] = [_UNMOVED] * (_ROOT + 1)
        self._earlier = self._rows.copy()  # each row before its latest
        self._fresh: set[int] = set()  # the rows that have come in this frame
        self._count = 0  # of frames
        self._came: dict[int, tuple[int, int]] = {}  # by row: the numbers of the last two frames that it came in
        self._sent: frozenset[int] = frozenset()
        self._names = _UNITY_NAMES
        self._face: dict[str, float] = {}
        self._clock: float | None = None
        self._since_clock = _CLOCK_MEMORY
        self._is_tracked, self._is_marked = True, False
        self._frames: list[Frame] = []
        self._readers: dict[bytes, tuple[bytes, Callable[[bytes, bytes], None]]] = {
            b"/VMC/Ext/Bone/Pos": (b",sfffffff", self._read_bone),
            b"/VMC/Ext/Root/Pos": (b",sfffffff", self._read_root),
            b"/VMC/Ext/Blend/Val": (b",sf", self._read_expression),
            b"/VMC/Ext/OK": (b",i", self._read_status),
            b"/VMC/Ext/T": (b",f", self._read_clock),
        }

    def read(self, datagram: bytes) -> list[Frame]:
        """The frames that this datagram completes."""
        self._frames, self._is_marked = [], False
        for address, tags, arguments in osc.messages(datagram):
            if (reader := self._readers.get(address)) and tags.startswith(reader[0]):
                with suppress(struct.error, UnicodeDecodeError):
                    reader[1](tags, arguments)
        if self._is_marked:
            self._end_frame()
        return self._frames

    def _read_bone(self, _: bytes, arguments: bytes) -> None:
        name, numbers = osc.split_text(arguments)
        if name in _VRM_THUMBS and name not in self._names:
            self._names = _UNITY_NAMES | _VRM_THUMBS
        if name in self._names:
            self._store(self._names[name], _ROW.unpack_from(numbers))

    def _read_root(self, _: bytes, arguments: bytes) -> None:
        self._store(_ROOT, _ROW.unpack_from(osc.split_text(arguments)[1]))

    def _store(self, index: int, row: Row) -> None:
        x, y, z, i, j, k, w = row
        size = math.hypot(i, j, k, w)
        if math.hypot(x, y, z) < _FARTHEST and 1e-3 < size < 1e3:  # false for NaN
            if index in self._fresh:
                self._end_frame()
            self._fresh.add(index)
            self._earlier[index] = self._rows[index]
            self._rows[index] = x, y, z, i / size, j / size, k / size, w / size

    def _read_expression(self, _: bytes, arguments: bytes) -> None:
        text, number = osc.split_text(arguments)
        (weight,) = _FLOAT.unpack_from(number)
        if 0 < len(text) <= _LONGEST_NAME and math.isfinite(weight):
            name = text.decode()
            if self._face.pop(name, None) is None and len(self._face) == MOST_EXPRESSIONS:
                del self._face[next(iter(self._face))]
            self._face[name] = min(max(weight, 0.0), 1.0)

    def _read_status(self, tags: bytes, arguments: bytes) -> None:
        self._is_tracked = not tags.startswith(b",iiii") or _STATUS.unpack_from(arguments)[3] != 0
        self._is_marked |= self._since_clock >= _CLOCK_MEMORY

    def _read_clock(self, _: bytes, arguments: bytes) -> None:
        (seconds,) = _FLOAT.unpack_from(arguments)
        if math.isfinite(seconds):
            self._clock, self._since_clock, self._is_marked = seconds, 0, True

    def _end_frame(self) -> None:
        fresh, now, clock = self._fresh, self._count, self._clock
        self._fresh, self._clock = set(), None
        if not fresh - {_ROOT}:
            return
        rows = self._rows.copy()
        # Extrapolate a bone whose datagram was lost. Holding it would jerk it against the others.
        for index in self._came.keys() - fresh:
            earlier, latest = self._came[index]
            if now - latest <= _BRIDGED and 0 < latest - earlier <= _BRIDGED + 1:
                rows[index] = _extrapolated(self._earlier[index], rows[index], (now - latest) / (latest - earlier))
        self._came |= {index: (self._came.get(index, (now, now))[1], now) for index in fresh}
        rows[HIPS] = _in_world(rows.pop(), rows[HIPS])
        if not fresh - {_ROOT} <= self._sent:
            self._sent |= fresh - {_ROOT}
        self._frames.append(Frame(tuple(rows), self._sent, clock, self._is_tracked, self._face.copy()))
        self._count, self._since_clock = now + 1, self._since_clock + 1


def _extrapolated(earlier: Row, latest: Row, steps: float) -> Row:
    """Extrapolate a row linearly, by `steps` times the change from `earlier` to `latest`."""
    sign = math.copysign(1, sum(one * other for one, other in zip(earlier[3:], latest[3:], strict=True)))
    earlier = (*earlier[:3], *(sign * part for part in earlier[3:]))
    x, y, z, *turn = (now + steps * (now - then) for now, then in zip(latest, earlier, strict=True))
    size = math.hypot(*turn)
    return x, y, z, *(part / size for part in turn)


def _in_world(root: Row, hips: Row) -> Row:
    i, j, k, w = turn = root[3:]
    place = _product(_product(turn, (*hips[:3], 0.0)), (-i, -j, -k, w))
    return root[0] + place[0], root[1] + place[1], root[2] + place[2], *_product(turn, hips[3:])


def _product(first: Row, second: Row) -> Row:
    """Of two quaternions. For so few numbers, numpy would take ten times as long."""
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y + b * w + c * x - a * z,
        d * z + c * w + a * y - b * x,
        d * w - a * x - b * y - c * z,
    )
