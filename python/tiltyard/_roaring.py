"""Roaring's portable format, in which Lance keeps sets of fragment ids and of row offsets."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_COOKIE_WITHOUT_RUNS = 12346
_COOKIE_WITH_RUNS = 12347
_FEWEST_CONTAINERS_WITH_OFFSETS = 4
LARGEST_ARRAY = 4096
BITSET_BYTES = 8192


class Container(NamedTuple):
    """The values that share their high 16 bits."""

    key: int
    size: int
    has_runs: bool
    #: The runs, or else an array or a bitset, as the size decides.
    contents: bytes


def encode(values: Iterable[int]) -> bytes:
    """Without runs, as Lance writes sets of fragment ids."""
    groups = groupby(sorted(set(values)), lambda value: value >> 16)
    return join([_container(key, [value & 0xFFFF for value in group]) for key, group in groups])


def decode(bitmap: bytes) -> Iterator[int]:
    """The values of a bitmap that is known to be valid, in ascending order."""
    for key, size, has_runs, contents in _split(bitmap):
        base = key << 16
        if has_runs:
            for first, more in struct.iter_unpack("<HH", contents[2:]):
                yield from range(base + first, base + first + more + 1)
        elif size <= LARGEST_ARRAY:
            yield from (base + low for low in struct.unpack(f"<{size}H", contents))
        else:
            bits = f"{int.from_bytes(contents, 'little'):b}"
            yield from (value for value, bit in enumerate(reversed(bits), base) if bit == "1")


def size_of(bitmap: bytes) -> int:
    """How many values a valid bitmap holds."""
    return sum(container.size for container in _split(bitmap))


def join(containers: Sequence[Container]) -> bytes:
    """The bitmap of containers that are in order of key."""
    count = len(containers)
    run_flags = sum(container.has_runs << at for at, container in enumerate(containers))
    if run_flags:
        header = [struct.pack("<HH", _COOKIE_WITH_RUNS, count - 1), run_flags.to_bytes((count + 7) // 8, "little")]
    else:
        header = [struct.pack("<II", _COOKIE_WITHOUT_RUNS, count)]
    header += [struct.pack("<HH", container.key, container.size - 1) for container in containers]
    if not run_flags or count >= _FEWEST_CONTAINERS_WITH_OFFSETS:
        position = sum(map(len, header)) + 4 * count
        for container in containers:
            header.append(struct.pack("<I", position))
            position += len(container.contents)
    return b"".join(header + [container.contents for container in containers])


def _split(bitmap: bytes) -> Iterator[Container]:
    cookie, last, count = struct.unpack_from("<HHI", bitmap)
    run_flags, keys_at = 0, 8
    if cookie == _COOKIE_WITH_RUNS:
        count = last + 1
        keys_at = 4 + (count + 7) // 8
        run_flags = int.from_bytes(bitmap[4:keys_at], "little")
    has_offsets = cookie == _COOKIE_WITHOUT_RUNS or count >= _FEWEST_CONTAINERS_WITH_OFFSETS
    start = keys_at + (8 if has_offsets else 4) * count
    for at, (key, more) in enumerate(struct.iter_unpack("<HH", bitmap[keys_at : keys_at + 4 * count])):
        has_runs = bool(run_flags >> at & 1)
        length = 2 + 4 * struct.unpack_from("<H", bitmap, start)[0] if has_runs else min(2 * (more + 1), BITSET_BYTES)
        yield Container(key, more + 1, has_runs, bitmap[start : start + length])
        start += length


def _container(key: int, lows: list[int]) -> Container:
    if len(lows) <= LARGEST_ARRAY:
        return Container(key, len(lows), False, struct.pack(f"<{len(lows)}H", *lows))
    return Container(key, len(lows), False, sum(1 << low for low in lows).to_bytes(BITSET_BYTES, "little"))
