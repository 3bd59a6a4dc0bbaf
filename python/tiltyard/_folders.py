"""A table's folder, on a disk or on S3, for the files that Lance does not handle itself."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow.fs

from tiltyard._outcomes import Unsupported

#: The most that S3 copies in one request.
_LARGEST_COPY = 5 << 30


class Folder:
    """Paths are relative to it."""

    def __init__(self, uri: str, storage_options: Mapping[str, str]) -> None:
        self._is_local = not uri.startswith("s3://")
        if self._is_local:
            self._root = self.uri = str(
                Path(unquote(urlsplit(uri).path) if uri.startswith("file://") else uri).resolve()
            )
            self._files = pyarrow.fs.LocalFileSystem()
        else:
            self._root, self.uri = unquote(uri.removeprefix("s3://")), uri
            self._files = _s3(self._root.partition("/")[0], storage_options)

    def read(self, path: str) -> bytes:
        with self._files.open_input_stream(f"{self._root}/{path}", compression=None) as file:
            return bytes(file.read())

    def write(self, path: str, contents: bytes) -> None:
        with self._files.open_output_stream(self._place_for(path), compression=None) as file:
            file.write(contents)

    def sizes_under(self, folder: str) -> dict[str, int]:
        """By its path from `folder`, the size of each file at any depth."""
        start = f"{self._root}/{folder}"
        found = self._files.get_file_info(pyarrow.fs.FileSelector(start, allow_not_found=True, recursive=True))
        return {entry.path[len(start) + 1 :]: entry.size for entry in found if entry.is_file}

    def move(self, path: str, to: str, size: int) -> None:
        """On S3 the file is also left where it was."""
        source, target = f"{self._root}/{path}", self._place_for(to)
        if self._is_local:
            self._files.move(source, target)
        elif size <= _LARGEST_COPY:
            self._files.copy_file(source, target)
        else:
            pyarrow.fs.copy_files(source, target, self._files, self._files)

    def remove(self, folder: str) -> None:
        self._files.delete_dir(f"{self._root}/{folder}")

    def _place_for(self, path: str) -> str:
        place = f"{self._root}/{path}"
        if self._is_local:
            Path(place).parent.mkdir(parents=True, exist_ok=True)
        return place


def _s3(bucket: str, storage_options: Mapping[str, str]) -> pyarrow.fs.FileSystem:
    """Reads Lance's options. What they leave open, pyarrow finds as AWS's own tools do."""
    given = {name.lower().removeprefix("aws_"): value for name, value in storage_options.items()}

    def option(*names: str) -> str | None:
        values = [given.get(name) for name in names] + [os.environ.get(f"AWS_{name.upper()}") for name in names]
        return next(filter(None, values), None)

    if option("server_side_encryption", "sse_kms_key_id", "sse_customer_key_base64"):
        raise Unsupported(
            "this job's files are copied within the bucket, and pyarrow cannot ask for the copies to be encrypted. "
            "Make that encryption the bucket's default, and leave its storage options out"
        )
    endpoint = option("endpoint", "endpoint_url", "endpoint_url_s3")
    is_virtual = (option("virtual_hosted_style_request") or "").lower() in ("1", "true", "on", "yes", "y")
    if endpoint and is_virtual:
        endpoint = endpoint.replace(f"://{bucket}.", "://")  # Lance wants the bucket in it, and pyarrow adds it.
    return pyarrow.fs.S3FileSystem(
        access_key=given.get("access_key_id"),
        secret_key=given.get("secret_access_key"),
        session_token=given.get("session_token") or given.get("token"),
        region=option("region", "default_region")
        or ("us-east-1" if endpoint else pyarrow.fs.resolve_s3_region(bucket)),
        endpoint_override=endpoint,
        force_virtual_addressing=is_virtual,
        proxy_options=option("proxy_url"),
    )
