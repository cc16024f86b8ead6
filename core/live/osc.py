"""The framing of Open Sound Control. `docs/live.md` says why python-osc is not used."""

from __future__ import annotations

from collections.abc import Iterator

_BUNDLE = b"#bundle\0"
_BUNDLE_HEADER = 16  # bytes: that tag and a timestamp, which VMC does not use
MOST_ELEMENTS = 1024  # in one datagram. A whole frame with every finger and expression has under 200


def split_text(data: bytes) -> tuple[bytes, bytes]:
    """The string at the start, and what follows its padding."""
    text = data.partition(b"\0")[0]
    return text, data[len(text) // 4 * 4 + 4 :]


def messages(datagram: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Each message's address, type tags and arguments, as far as the datagram is whole."""
    for element in _elements(datagram) if datagram.startswith(_BUNDLE) else (datagram,):
        address, rest = split_text(element)
        yield address, *split_text(rest)


def _elements(bundle: bytes) -> Iterator[bytes]:
    at = _BUNDLE_HEADER
    for _ in range(MOST_ELEMENTS):
        start = at + 4
        at = start + int.from_bytes(bundle[at:start], "big")
        if at > len(bundle):
            return
        if bundle.startswith(_BUNDLE, start, at):
            at = start + _BUNDLE_HEADER  # its elements follow in line, so nesting needs no recursion
        else:
            yield bundle[start:at]
