#!/usr/bin/env python3
"""Usage: .ci/tidy.py BUILD_FOLDER CACHE_FOLDER [PATTERN]

Runs clang-tidy on each compile command whose file matches PATTERN, unless it passed before.

A pass is remembered under a hash of all that decides it: the tool, its settings, this script, the
command, and the text of every file that the preprocessor reads, with comments and macros.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOL = "clang-tidy-22"
SETTINGS = ROOT / ".clang-tidy"


@cache
def digest_of(path: Path) -> str:
    # Without the checkout's path, so that a pass in one checkout counts in another.
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def key_of(command: str, build: Path) -> str:
    words = shlex.split(command)
    words[words.index("-o") + 1] = "-"
    rule = subprocess.run([*words, "-M", "-w"], cwd=build, stdout=subprocess.PIPE, text=True)
    rule.check_returncode()
    inputs = [build / name for name in shlex.split(rule.stdout.replace("\\\n", ""))[1:]]
    inputs += [Path(shutil.which(TOOL) or TOOL), SETTINGS, Path(__file__).resolve()]
    text = "\n".join([command, *(f"{path} {digest_of(path)}" for path in inputs)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def check(entry: dict[str, str], build: Path, passes: Path) -> bool:
    record = passes / key_of(entry["command"], build)
    if not record.exists():
        arguments = [TOOL, "--quiet", f"--config-file={SETTINGS}", f"-p={build}", entry["file"]]
        result = subprocess.run(arguments, capture_output=True, text=True)
        if result.returncode != 0:
            print(f"{entry['file']}:\n{result.stdout}{result.stderr}", flush=True)
            return False
    record.touch()
    return True


def main(build_folder: str, cache_folder: str, pattern: str = "") -> int:
    build, passes = Path(build_folder).resolve(), Path(cache_folder)
    passes.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())

    # The sources need these generated and precompiled headers, and nothing else of the build.
    precompiled = re.findall(r"CMakeFiles/[\w.]+/cmake_pch\.hxx\.pch", json.dumps(entries))
    headers = {"proto/service/tiltyard/service.pb.h", *precompiled}
    subprocess.run(["ninja", "--quiet", *headers], cwd=build, check=True)

    generated = (build / "proto", build / "CMakeFiles", build / "empty.cpp")
    ours = [
        entry
        for entry in entries
        if re.search(pattern, entry["file"]) and not any(map(Path(entry["file"]).is_relative_to, generated))
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda entry: check(entry, build, passes), ours))
    print(f"clang-tidy: {passed} of {len(ours)} sources are clean")
    return 0 if ours and passed == len(ours) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
