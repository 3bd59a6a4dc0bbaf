"""Seeded schemas and rows, of every type that row writes take, in shapes that bring out each of Lance's encodings."""

from __future__ import annotations

import random
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NUMBERS = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.float16(), pa.float32(), pa.float64()),
]
LEAVES = [
    *NUMBERS,
    *(pa.bool_(), pa.decimal128(20, 3), pa.decimal256(50, 0), pa.date32(), pa.date64()),
    *(pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.duration("ms")),
    *(pa.timestamp("s"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "Europe/Paris")),
    *(pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
    *(pa.binary(3), pa.binary(16), pa.binary(300)),
    *(pa.list_(pa.float32(), 4), pa.list_(pa.float32(), 96), pa.list_(pa.uint8(), 3), pa.list_(pa.float16(), 8)),
]
_WORDS = ["tilt", "yard", "lance", "é", "日本語", "commit ", "🛡", "0123456789"]


class RandomRows:
    """Rows have an `id` that counts up, and then the random columns."""

    def __init__(self, seed: int, *, null_structs: bool) -> None:
        self.dice = random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        self._null_structs = null_structs

    def schema(self, leaves: Iterable[pa.DataType], nested: int) -> pa.Schema:
        types = [*leaves, *(self._nested(self.dice.randint(1, 3)) for _ in range(nested))]
        columns = [pa.field(f"c{i}", of, nullable=self.dice.random() < 0.8) for i, of in enumerate(types)]
        return pa.schema([pa.field("id", pa.int64(), nullable=False), *columns])

    def rows(self, schema: pa.Schema, ids: range) -> pa.Table:
        """Each column is a slice of a longer array, and has values hidden under its nulls."""
        columns = [self._array(field, len(ids) + 3).slice(3) for field in list(schema)[1:]]
        return pa.table([pa.array(ids, pa.int64()), *columns], schema=schema)

    def _nested(self, depth: int) -> pa.DataType:
        if depth == 0:
            return self.dice.choice([*LEAVES, pa.string(), pa.string(), pa.int32(), pa.int64(), pa.bool_()])
        if self.dice.random() < 0.5:
            return self.dice.choice([pa.list_, pa.list_, pa.large_list])(self._nested(depth - 1))
        depths = [depth - 1, *(self.dice.randrange(depth) for _ in range(self.dice.randrange(3)))]
        return pa.struct([(f"m{i}", self._nested(below)) for i, below in enumerate(depths)])

    def _array(self, field: pa.Field, count: int) -> pa.Array:
        of = field.type
        may_be_null = field.nullable and (self._null_structs or not pa.types.is_struct(of))
        share = self.dice.choice([0, 0, 0.02, 0.3, 0.3, 1]) if may_be_null else 0
        valid = pa.array(self._numbers.random(count) >= share).buffers()[1] if share else None
        if pa.types.is_struct(of):
            return pa.Array.from_buffers(of, count, [valid], children=[self._array(member, count) for member in of])
        if pa.types.is_fixed_size_list(of):
            items = self._values(of.value_type, count * of.list_size)
            if self.dice.random() < 0.3:
                items = pc.if_else(np.arange(len(items)) % 7 == 6, None, items.view(_unsigned(items.type)))
            return pa.Array.from_buffers(of, count, [valid], children=[items.view(of.value_type)])
        if pa.types.is_list(of) or pa.types.is_large_list(of):
            ends = np.cumsum([0, *self._numbers.integers(*self.dice.choice([(0, 1), (0, 3), (0, 3), (1, 4)]), count)])
            offsets = pa.py_buffer(ends.astype("<i4" if pa.types.is_list(of) else "<i8"))
            return pa.Array.from_buffers(of, count, [valid, offsets], children=[self._array(of.value_field, ends[-1])])
        return pa.Array.from_buffers(of, count, [valid, *self._values(of, count).buffers()[1:]])

    def _values(self, of: pa.DataType, count: int) -> pa.Array:
        """Values that are all alike, few, in runs, or all different."""
        distinct = self.dice.choice([1, 7, count // 40 + 1, count + 1, count + 1])
        picks = self._numbers.integers(0, distinct, count)
        pool = self._pool(of, distinct)
        return pool.take(np.sort(picks) if self.dice.random() < 0.4 else picks)

    def _pool(self, of: pa.DataType, count: int) -> pa.Array:
        if of == pa.bool_():
            return pa.array(self._numbers.random(count) < 0.5)
        if of in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            most = self.dice.choice([1, 4, 4, 12, 12, 90] if count < 3000 else [1, 4, 12])
            words = np.array(_WORDS, dtype=object)[self._numbers.integers(0, len(_WORDS), (count, most))]
            texts = [
                "".join(row[:size]) for row, size in zip(words, self._numbers.integers(0, most + 1, count), strict=True)
            ]
            if count < 100 and self.dice.random() < 0.1 and count > 7:
                texts[-1] = "a long value " * 3000
            return pa.array(texts).cast(of)
        if pa.types.is_floating(of):
            return pa.array(self._numbers.normal(0, 100, count).astype(f"<f{of.byte_width}"))
        data = self._numbers.integers(0, 256, (count, of.byte_width), dtype=np.uint8)
        if not pa.types.is_fixed_size_binary(of) or pa.types.is_decimal(of):
            # Only integers take any bits, and small ones get packed.
            data[:, self.dice.choice([1, 2, 3, 8]) if pa.types.is_integer(of) else 2 :] = 0
        if of == pa.date64():
            data = data.view("<i8") * 86_400_000
        return pa.Array.from_buffers(of, count, [None, pa.py_buffer(data.tobytes())])


def _unsigned(of: pa.DataType) -> pa.DataType:
    return pa.type_for_alias(f"uint{of.bit_width}")


def assert_same_rows(found: pa.Table | list[pa.Table], expected: pa.Table) -> None:
    """Compares the two in order of `id`, and names the first value that differs."""
    parts = found if isinstance(found, list) else [found]
    assert sum(len(part) for part in parts) == len(expected)
    if not len(expected):
        return
    rows, expected = pa.concat_tables(parts).sort_by("id"), expected.sort_by("id")
    for field in expected.schema:
        if rows[field.name].equals(expected[field.name]):
            continue
        assert rows[field.name].type == field.type
        for at, (one, other) in enumerate(zip(rows[field.name], expected[field.name], strict=True)):
            assert one.equals(other), f"{field}, id {expected['id'][at]}: {str(one)[:200]} for {str(other)[:200]}"
        raise AssertionError(f"{field} differs")
