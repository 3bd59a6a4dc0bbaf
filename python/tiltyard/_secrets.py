"""Takes a token and certificates as they come from files, by the rules that the server has for its own."""

from __future__ import annotations

import codecs
import re


def bare_token(text: str) -> str:
    """Leaves out a byte-order mark, blanks and comments. No error repeats the token."""
    lines = _lines(text)
    if not lines:
        return ""
    # A token may itself start with `#`, if it is all that the text holds.
    if len(lines) > 1 or len(lines[0].split()) > 1:
        lines = [line for line in lines if not line.startswith("#")]
    if len(lines) != 1:
        raise ValueError(f"expected one line with a token, and found {len(lines)}")
    token = re.split(r"\s+#", lines[0])[0]
    if fault := re.search(r"[^ -~]", token):
        raise ValueError(
            f"character {fault.start() + 1} of the token is not printable ASCII: was its file read in another encoding?"
        )
    return token


def plain_pem(tls: bool | bytes) -> bool | bytes:
    if not isinstance(tls, bytes) or not tls:
        return tls
    is_utf16 = tls.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = tls.decode("utf-16" if is_utf16 else "utf-8", "replace")
    if "-----BEGIN " not in text:
        raise ValueError("tls holds no certificate in PEM form")
    return "".join(f"{line}\n" for line in _lines(text)).encode()


def _lines(text: str) -> list[str]:
    return [stripped for line in text.replace("\ufeff", "").splitlines() if (stripped := line.strip())]
