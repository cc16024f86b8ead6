"""Operators are thin: check, call, report."""

REGISTERED: tuple[str, ...] = ()
