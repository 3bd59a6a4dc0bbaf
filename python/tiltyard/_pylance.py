"""What the pylance that is installed cannot be trusted with."""

from __future__ import annotations

import sys

from tiltyard._outcomes import Unsupported

#: 0.38 has the faults below, and Lance 13 has none of them. The releases between were not tried.
_FIRST_SOUND_RELEASE = 13


def misuses_indices() -> bool:
    """Whether it may act on an index's entries for rows that the index no longer covers."""
    return _release() < _FIRST_SOUND_RELEASE


def check_file_version(version: str) -> None:
    """0.38 writes a draft of format 2.2 under that name, after which no Lance can read the table."""
    if version not in ("", "0.1", "2.0", "2.1") and sys.modules.get("lance") and _release() < _FIRST_SOUND_RELEASE:
        raise Unsupported(
            f"pylance {sys.modules['lance'].__version__} is not safe with files of version {version}. Install "
            f"pylance {_FIRST_SOUND_RELEASE} or later, or send small writes as rows through `tiltyard.connect`"
        )


def _release() -> int:
    import lance

    return int(lance.__version__.split(".")[0])
