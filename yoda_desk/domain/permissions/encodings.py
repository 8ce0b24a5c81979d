"""The ways in which tools write a text: escaped, in base64, or in hex."""

import base64
import html
import json
import re
import string
from urllib.parse import quote, quote_plus

#: The base64 of a shorter text would be met by chance.
_SHORTEST_ENCODED = 6
_BASE64 = string.ascii_letters + string.digits + "+/"
#: So many of those in a row. Few words, names and paths are this long.
_RUN = b"a" * 24
_ALIKE = bytes(ord("a" if chr(byte) in _BASE64 else " ") for byte in range(256))
#: Where a tool breaks its lines of base64 or hex, also in YAML or in a JSON string.
LINE_BREAK = r"(?:\s|\\[nr])*"
_OPEN_END_BACKWARDS = re.compile(r"[\w+/-]*(?:(?:[nr]?\\|\s)+[\w+/-]{56,})*", re.ASCII)


def escaped(text: str) -> set[str]:
    """As in JSON, an address or XML. Most keys have nothing to escape, so these are all the same."""
    in_json, data = json.dumps(text, ensure_ascii=False)[1:-1], text.encode(errors="surrogateescape")
    return {
        *(text, in_json, json.dumps(text)[1:-1]),
        json.dumps(text)[1:-1].replace("/", "\\/"),  # PHP
        re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_json),  # Go
        *(quote(data), quote(data, safe=""), quote(data, safe="!*'()"), quote_plus(data)),
        *(html.escape(text), html.escape(text, quote=False)),
    }


def encoded(text: str) -> set[str]:
    """Base64 depends on how many bytes came before, as the name does in a Basic auth header."""
    if len(data := text.encode(errors="surrogateescape")) < _SHORTEST_ENCODED:
        return set()
    return {data.hex(), data.hex().upper()} | {
        # The characters at its ends also hold bits of its neighbours.
        encode(bytes(before) + data)[(before * 4 + 2) // 3 : (before + len(data)) * 4 // 3].decode()
        for before in range(3)
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
    }


def looks_encoded(text: str) -> bool:
    """One quick pass, which spares most text a search for each encoded form."""
    return _RUN in text.encode("ascii", "replace").translate(_ALIKE)


def unbroken(text: str) -> str:
    data = text.encode("ascii", "replace").replace(b"\\n", b"").replace(b"\\r", b"")
    return data.translate(None, string.whitespace.encode()).decode()


def open_end(text: str) -> int:
    """How many characters at its end may be base64 or hex that goes on."""
    found = _OPEN_END_BACKWARDS.match(text[::-1])
    return found.end() if found else 0
