"""Measures tiltyard beside Lance and beside the disk's floor. Run it through scripts/benchmark."""
