"""A stall and overload under a load that does not wait, and a commit with a very old read version."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PROBE = Path(os.environ.get("TILTYARD", PROJECT / "build/bin/tiltyard")).with_name("tiltyard-probe")
RUNS = 3


def probe(scratch: str, name: str, *numbers: int, runs: int = RUNS) -> dict[str, float]:
    """The median of each figure. Every run has a new table."""
    results = []
    for _ in range(runs):
        table = Path(tempfile.mkdtemp(dir=scratch), "t.lance")
        results.append(json.loads(subprocess.check_output([PROBE, name, table, *map(str, numbers)])))
    return {key: statistics.median(result[key] for result in results) for key in results[0]}


def main() -> None:
    # The tables are removed only at the end, since freed inodes slow the next run down.
    with tempfile.TemporaryDirectory() as scratch:
        stalled = probe(scratch, "open-loop", 10_000, 400)
        recovery = f"{stalled['recovery_ms']:.0f} ms" if stalled["recovery_ms"] >= 0 else "never"
        print(f"| 10,000 appends a second, timeout 100 ms: back to 90% after a sync of 400 ms | {recovery} | |")
        for rate in (10_000, 15_000, 30_000, 60_000):
            run = probe(scratch, "open-loop", rate)
            print(f"| Appends committed within 100 ms | {run['useful']:,.0f}/s | offered: {run['offered']:,.0f}/s |")
        old = probe(scratch, "old-read", 50_000, runs=1)
        print(
            f"| A lone writer during the {old['old_ms']:,.0f} ms of an append read 50,000 versions ago "
            f"| p50 {old['p50_meanwhile_ms']:.1f} ms, slowest {old['slowest_meanwhile_ms']:.0f} ms "
            f"| before: p50 {old['p50_before_ms']:.1f} ms |"
        )


if __name__ == "__main__":
    main()
