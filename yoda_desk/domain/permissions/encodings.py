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
_OTHER = ord(" ")
#: For each byte: a letter of base64, one that only its form for addresses has, or any other.
_KINDS = bytes(ord("a" if char in _BASE64 else "-" if char in "-_" else " ") for char in map(chr, range(256)))
#: Room for one more line, with its indent.
_LINE = 100
_SPACE = string.whitespace.encode()
_BREAKS = _SPACE + b"\\"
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
    return _RUN in text.encode("ascii", "replace").translate(_KINDS)


def encoded_parts(text: str, longest: int) -> str:
    """Its words that look encoded, with the lines beside them where they may go on, and no line breaks.

    That is little or nothing of most text, which is so spared a search for each encoded form. `longest` is
    the length of the longest of those.
    """
    data = text.encode("ascii", "replace")
    kinds = data.translate(_KINDS)
    if (at := kinds.find(_RUN)) < 0:
        return ""
    parts, taken, reach = [], 0, longest + _LINE
    while at >= 0:
        start = kinds.rfind(_OTHER, 0, at)
        if (end := kinds.find(_OTHER, at)) < 0:
            end = len(data) - 1
        start -= reach if data[start] in _BREAKS else 0
        stop = end + (reach if data[end] in _BREAKS else 1)
        parts.append(data[start if start > taken else taken : stop])
        at, taken = kinds.find(_RUN, end), stop if stop > taken else taken
    data = b"".join(parts).replace(b"\\n", b"").replace(b"\\r", b"")
    return data.translate(None, _SPACE).decode()


def open_end(text: str) -> int:
    """How many characters at its end may be base64 or hex that goes on."""
    found = _OPEN_END_BACKWARDS.match(text[::-1])
    return found.end() if found else 0
