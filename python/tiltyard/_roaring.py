"""Writes Roaring's portable format, in which Lance keeps sets of fragment ids."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from itertools import groupby

_COOKIE_WITHOUT_RUNS = 12346
_LARGEST_ARRAY = 4096


def encode(values: Iterable[int]) -> bytes:
    groups = [
        (high, [value & 0xFFFF for value in group])
        for high, group in groupby(sorted(set(values)), lambda value: value >> 16)
    ]
    containers = [_container(lows) for _, lows in groups]
    header = struct.pack("<II", _COOKIE_WITHOUT_RUNS, len(groups))
    header += b"".join(struct.pack("<HH", high, len(lows) - 1) for high, lows in groups)
    position = len(header) + 4 * len(groups)
    for container in containers:
        header += struct.pack("<I", position)
        position += len(container)
    return header + b"".join(containers)


def _container(lows: list[int]) -> bytes:
    if len(lows) <= _LARGEST_ARRAY:
        return struct.pack(f"<{len(lows)}H", *lows)
    return sum(1 << low for low in lows).to_bytes(8192, "little")
