"""Turns row addresses into bitmaps, with no Python object for each row. It needs what pylance needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from tiltyard._roaring import BITSET_BYTES, LARGEST_ARRAY, Container, join


def bitmaps_of(batches: Iterable[Any]) -> dict[int, bytes]:
    """By fragment id, the offsets of the addresses in all the batches. They may be in any order, and repeat."""
    # An address has its fragment id, its container's key, and 16 low bits. Only those are kept for each row.
    lows = defaultdict[int, list[Any]](list)
    for batch in batches:
        addresses = _ascending(_as_numpy(batch))
        highs = addresses >> np.uint64(16)
        starts = np.flatnonzero(highs[1:] != highs[:-1]) + 1
        for part in np.split(addresses, starts) if len(addresses) else ():
            lows[int(part[0]) >> 16].append(part.astype("<u2"))
    return {
        fragment: join([_container(high & 0xFFFF, _ascending(np.concatenate(lows[high]))) for high in of_fragment])
        for fragment, of_fragment in groupby(sorted(lows), lambda high: high >> 16)
    }


def _as_numpy(addresses: Any) -> Any:
    # Arrow refuses a negative or fractional number, and a boolean in a list, where numpy would make it another
    # row's address. An array has its type checked, since Arrow would cast a mask or text.
    is_array = isinstance(addresses, pa.Array | pa.ChunkedArray | np.ndarray)
    column = pa.chunked_array([addresses]) if is_array else pa.array(addresses, pa.uint64())
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        raise TypeError(f"affected_rows must hold row addresses, not {column.type}")
    if column.null_count:
        raise ValueError("affected_rows holds a null")
    return column.cast(pa.uint64()).to_numpy()


def _ascending(values: Any) -> Any:
    return values if np.all(values[1:] > values[:-1]) else np.unique(values)


def _container(key: int, lows: Any) -> Container:
    ends_a_run = np.diff(lows) != 1
    runs = np.count_nonzero(ends_a_run) + 1
    if 2 * runs < min(len(lows), LARGEST_ARRAY):
        firsts, lasts = lows[np.append(True, ends_a_run)], lows[np.append(ends_a_run, True)]
        contents = np.append(runs, np.column_stack([firsts, lasts - firsts])).astype("<u2")
        return Container(key, len(lows), True, contents.tobytes())
    if len(lows) <= LARGEST_ARRAY:
        return Container(key, len(lows), False, lows.tobytes())
    bits = np.zeros(8 * BITSET_BYTES, bool)
    bits[lows] = True
    return Container(key, len(lows), False, np.packbits(bits, bitorder="little").tobytes())
