"""Checks what examples/embeddings.py left, with both Lances. Usage: embeddings_check.py TABLE MODEL"""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import lance
import pyarrow as pa

from harness import PROGRAM, coverage_of
from lance13 import Lance13

FILTERS = {
    "id >= 40 AND id < 2600": lambda row: 40 <= row["id"] < 2600,
    "lang = 'nl'": lambda row: row["lang"] == "nl",
    "lang = 'de'": lambda row: row["lang"] == "de",
    "array_has_any(tags, ['fern'])": lambda row: "fern" in row["tags"],
}


def ids_in(*tables: pa.Table) -> list[int]:
    return sorted(id for table in tables for id in table["id"].to_pylist())


def check(path: Path, model: Path, lance13: Lance13) -> None:
    expected, dataset = pickle.loads(model.read_bytes()), lance.dataset(path)
    assert dataset.to_table().sort_by("id").to_pylist() == expected
    assert pa.concat_tables(lance13.scan(path)).sort_by("id").to_pylist() == expected

    for where, matches in FILTERS.items():
        assert "ScalarIndexQuery" in dataset.scanner(filter=where).explain_plan(), where
        assert "ScalarIndexQuery" in lance13.plan(path, where), where
        scanned = [row["id"] for row in expected if matches(row)]  # type: ignore[no-untyped-call]
        assert scanned == ids_in(dataset.to_table(filter=where)) == ids_in(*lance13.scan(path, where)), where
    for word in ("juniper", "birch"):
        scanned = [row["id"] for row in expected if word in row["text"].split()]
        assert scanned == ids_in(dataset.to_table(full_text_query=word)), word
        assert scanned == ids_in(*lance13.search(path, text=word, limit=len(expected))), word
    for row in (expected[0], expected[60], expected[len(expected) * 2 // 3], expected[-1]):
        # Every partition is searched and every candidate refined, so the answer is exact.
        query = {"column": "vector", "q": row["vector"], "k": 10, "nprobes": 4, "refine_factor": 1000}
        assert "ANNSubIndex" in dataset.scanner(nearest=query).explain_plan()
        scanned = ids_in(dataset.to_table(nearest=query | {"use_index": False}))
        assert scanned == ids_in(dataset.to_table(nearest=query))
        assert scanned == ids_in(*lance13.search(path, vector=row["vector"], limit=10))

    # No index covers fewer rows after a version than before it, but for those that the version deleted or moved.
    compactions = [version for version in range(2, dataset.version) if remapped_indices(path, version)]
    assert compactions
    for version in compactions:
        before, after = lance.dataset(path, version - 1), lance.dataset(path, version)
        assert len(coverage_of(before)) == 5 and coverage_of(before) == coverage_of(after), version
    subprocess.run([PROGRAM, "verify", path], check=True, stdout=subprocess.DEVNULL)


def remapped_indices(path: Path, version: int) -> bool:
    """Whether the version removed fragments, and replaced the segments of all five indices."""
    before, after = lance.dataset(path, version - 1), lance.dataset(path, version)
    segments = [{index["uuid"] for index in dataset.list_indices()} for dataset in (before, after)]
    fragments = [{fragment.fragment_id for fragment in dataset.get_fragments()} for dataset in (before, after)]
    return bool(segments[0] - segments[1] and fragments[0] - fragments[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        peer = Lance13(Path(folder))
        check(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), peer)
        peer.close()
