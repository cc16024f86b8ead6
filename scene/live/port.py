"""The UDP port. It is polled, since Blender is not safe from threads."""

from __future__ import annotations

import errno
import socket
import time
from collections.abc import Iterator
from contextlib import suppress

import bpy

from ...core.errors import UserError

DEFAULT_PORT = 39539
THIS_MACHINE, EVERY_INTERFACE = "127.0.0.1", "0.0.0.0"
_LARGEST_DATAGRAM = 65_535
_BUFFER_BYTES = 1 << 20  # holds what arrives while Blender is busy. The system may grant less


def _address_for(network: bool) -> str:
    if network and not bpy.app.online_access:
        raise UserError("To listen on the network, turn on Allow Online Access in Preferences > System > Network.")
    return EVERY_INTERFACE if network else THIS_MACHINE


class Port:
    def __init__(self, number: int, network: bool = False) -> None:
        """Number 0 is any that is free."""
        if not 0 <= number <= 65_535:
            raise UserError(f"There is no port {number}: they go from 1 to 65535.")
        address, self.network = _address_for(network), network
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((address, number))
        except OSError as error:
            self.close()
            if error.errno == errno.EADDRINUSE:
                raise UserError(f"Port {number} is in use, so close what listens on it or choose another.") from None
            raise UserError(f"Port {number} cannot be opened: {error.strerror}.") from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.setblocking(False)
        self.number: int = self._socket.getsockname()[1]

    def fileno(self) -> int:
        return self._socket.fileno()

    def datagrams(self, seconds: float) -> Iterator[bytes]:
        """Those that wait, for about this long, which includes the time spent on each. A flood cannot hold us."""
        _address_for(self.network)  # online access may have been turned off since
        stop = time.perf_counter() + seconds
        with suppress(BlockingIOError):
            yield self._socket.recv(_LARGEST_DATAGRAM)
            while time.perf_counter() < stop:
                yield self._socket.recv(_LARGEST_DATAGRAM)

    def close(self) -> None:
        self._socket.close()
