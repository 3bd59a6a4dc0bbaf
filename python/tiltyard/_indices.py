"""Builds and maintains indices with pylance, on a view."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tiltyard import _roaring
from tiltyard._history import Snapshot
from tiltyard._outcomes import Invalid, Unsupported
from tiltyard._pylance import misuses_indices

if TYPE_CHECKING:
    import lance

#: By the name in an index's statistics, the one by which it is created.
_SCALAR_KINDS = {"LabelList": "LABEL_LIST"}


def create(dataset: lance.LanceDataset, column: str | Sequence[str], kind: str, options: Mapping[str, Any]) -> None:
    kind = kind.upper()
    (dataset.create_index if kind.startswith("IVF") else dataset.create_scalar_index)(column, kind, **options)


def optimize(dataset: lance.LanceDataset, head: Snapshot, options: Mapping[str, Any], only: set[str] | None) -> None:
    """Brings the indices that lack some rows up to date. Those that this pylance does not know stay as they are."""
    coverage, readable = _coverage_of(head), _readable_in(dataset)
    names = options.get("index_names") or [name for name in readable if only is None or name in only]
    if unknown := [name for name in names if name not in readable]:
        raise Invalid(f'the table has no index "{unknown[0]}" that this pylance can read')
    live = {fragment.id for fragment in head.manifest.fragments}
    names = [name for name in names if not live <= coverage[name] or options.keys() - {"index_names"}]
    for name in list(names) if misuses_indices() else []:
        statistics = dataset.stats.index_stats(name)
        if _may_hold_stale_rows(statistics["index_type"], coverage[name], head):
            _rebuild(dataset, name, readable[name], statistics)
            names.remove(name)
    if names:
        dataset.optimize.optimize_indices(**{**options, "index_names": names})


def check_all_are_readable(dataset: lance.LanceDataset, head: Snapshot) -> None:
    if unknown := sorted(_coverage_of(head).keys() - _readable_in(dataset).keys()):
        raise Unsupported(
            f'this pylance cannot read the index "{unknown[0]}", so a compaction would cost that its '
            "coverage. Upgrade pylance, or drop the index"
        )


def covering(fragments: Iterable[int], head: Snapshot) -> set[str]:
    """The indices that cover any of the fragments."""
    ids = set(fragments)
    return {name for name, covered in _coverage_of(head).items() if covered & ids}


def _coverage_of(head: Snapshot) -> dict[str, set[int]]:
    """By the name of each index, the fragments that its segments cover. Lance's own entries are no indices."""
    coverage = defaultdict[str, set[int]](set)
    for segment in head.indices:
        if not segment.name.startswith("__lance_"):
            coverage[segment.name].update(_roaring.decode(segment.fragment_bitmap) if segment.fragment_bitmap else ())
    return dict(coverage)


def _readable_in(dataset: lance.LanceDataset) -> dict[str, str]:
    """By the name of each index that this pylance knows, its column."""
    indices = dataset.list_indices()
    return {index["name"]: index["fields"][0] for index in indices if not index["name"].startswith("__lance_")}


def _may_hold_stale_rows(kind: str, covered: set[int], head: Snapshot) -> bool:
    """Whether the index may have entries for rows whose values have changed, which `optimize_indices` would revive.

    Nothing records that for certain. A filter would then match wrong rows, so the kinds that answer filters are
    always taken to have some. Rebuilding one costs little more than merging into it.
    """
    if head.stable_row_ids or not covered or not (kind == "Inverted" or kind.startswith("IVF")):
        return True
    last = max(covered)
    return any(
        fragment.id < last or len(fragment.files) > 1
        for fragment in head.manifest.fragments
        if fragment.id not in covered
    )


def _rebuild(dataset: lance.LanceDataset, name: str, column: str, statistics: Mapping[str, Any]) -> None:
    """The statistics are the only place where pylance gives out the settings that an index was built with."""
    from lance.indices import IndexConfig

    kind, segment = statistics["index_type"], statistics["indices"][0]
    options: dict[str, Any] = {"name": name, "replace": True}
    if kind.startswith("IVF"):
        quantizer = segment["sub_index"]
        options |= {"metric": segment["metric_type"], "num_partitions": segment["num_partitions"]}
        options |= _those_set(quantizer, "num_sub_vectors") | _those_set(
            quantizer.get("params", {}), "m", "ef_construction", "max_level"
        )
        if bits := quantizer.get("nbits") or quantizer.get("num_bits"):
            options["num_bits"] = bits
    elif kind == "Inverted":
        options |= segment["params"]
    elif settings := _those_set(segment, "rows_per_zone", "number_of_items", "probability"):
        dataset.create_scalar_index(column, IndexConfig(kind.lower(), settings), **options)
        return
    create(dataset, column, _SCALAR_KINDS.get(kind, kind), options)


def _those_set(settings: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names if name in settings}
