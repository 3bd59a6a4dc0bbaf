import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import sections
from .lab import Lab
from .rows import ROWS, Finding

NAMES = [*ROWS, "interval", "plot"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description="Measures tiltyard beside Lance and the disk's floor, and prints Markdown.",
        epilog="Exit status: 0 every row was measured, whether or not it met its goal; 1 one could not be.",
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all by default: {', '.join(NAMES)}")
    parser.add_argument("--seconds", type=float, default=3, help="the length of a run (3)")
    parser.add_argument("--runs", type=int, default=3, help="runs for each figure (3)")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="make large tables N times smaller (1)")
    parser.add_argument("--scratch", type=Path, metavar="FOLDER", help="where tables are made (the build folder)")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="where the SVG goes (writers.svg in the build folder)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(NAMES):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if not (arguments.seconds >= 0.01 and arguments.runs > 0 and 0 < arguments.shrink <= 1000):
        parser.error("--seconds must be 0.01 or more, --runs positive, and --shrink from 1 to 1000")
    return arguments


def report(lab: Lab, names: list[str], picture: Path) -> bool:
    """A row that fails does not cost the others. False if any did."""
    findings: list[Finding] = []
    extras: list[str] = []
    complete = True
    for name in names:
        print(f"== {name}", file=sys.stderr)
        try:
            if name == "interval":
                extras.append(sections.publish_interval(lab))
            elif name == "plot":
                extras.append(sections.writers(lab, picture))
            else:
                findings += ROWS[name](lab)
        except (RuntimeError, OSError) as error:
            print(f"  {error}", file=sys.stderr)
            findings.append(Finding(name, "not measured", "", "", "", met=False))
            complete = False
    parts = [sections.method(lab)]
    parts += [sections.goals(findings)] if findings else []
    parts += [sections.loads(lab), sections.stages(lab)] if lab.known else []
    print("\n\n".join(parts + extras))
    return complete


def main() -> int:
    arguments = parse_arguments()
    # So that the tables are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    program, peers = (Path(os.environ[name]).resolve() for name in ("TILTYARD", "TILTYARD_PEERS"))
    build = program.parent.parent
    begun = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=arguments.scratch or build) as scratch:
        lab = Lab(program, peers, Path(scratch).resolve(), arguments.seconds, arguments.runs, arguments.shrink)
        complete = report(lab, arguments.rows or NAMES, arguments.plot or build / "writers.svg")
    print(f"== Done in {time.monotonic() - begun:.0f} s", file=sys.stderr)
    return 0 if complete else 1


sys.exit(main())
