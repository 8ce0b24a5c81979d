"""The machine's time zone, which can change while we run."""

import io
import os
import struct
import sys
import time
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

_LOCALTIME = Path("/etc/localtime")


def machine_zone() -> ZoneInfo:
    """The zone right now. Its `key` is for showing: where the system names no zone, it is no IANA name."""
    if sys.platform == "win32":
        import tzlocal

        # It warns when the C library still has the zone in which the process started.
        with warnings.catch_warnings(action="ignore"):
            return tzlocal.reload_localzone()
    try:
        status = _LOCALTIME.stat()
    except OSError:
        return _posix_zone(os.environ.get("TZ"), None)
    return _posix_zone(os.environ.get("TZ"), (status.st_ino, status.st_mtime_ns))


def zone_variables(zone: ZoneInfo) -> dict[str, str]:
    """What puts a process in that zone. Windows's C library would misread an IANA name."""
    return {} if sys.platform == "win32" else {"TZ": zone.key}


@lru_cache(maxsize=1)
def _posix_zone(variable: str | None, _file_version: object) -> ZoneInfo:
    if sys.platform != "win32":
        time.tzset()
    # The usual case. tzlocal would find it too, and leave most of a megabyte of imports in an idle engine.
    with suppress(LookupError, ValueError, OSError):
        if variable is None and (name := str(_LOCALTIME.readlink()).partition("/zoneinfo/")[2]):
            return ZoneInfo(name)
    import tzlocal

    # It warns when the name that it found, say in a stale /etc/timezone, is not the zone in force.
    with suppress(Warning, LookupError, ValueError, OSError), warnings.catch_warnings(action="error"):
        return tzlocal.reload_localzone()
    with suppress(ValueError, OSError):
        data = _rule_as_tzif(variable) if variable else _LOCALTIME.read_bytes()
        return ZoneInfo.from_file(io.BytesIO(data), key=variable or "local")
    return ZoneInfo("UTC")  # as the C library does


def _rule_as_tzif(rule: str) -> bytes:
    """A zone file (RFC 8536) that holds only a POSIX rule such as "CST-8": ZoneInfo reads no bare rule."""
    block = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 1) + bytes(7)
    return block * 2 + f"\n{rule}\n".encode("ascii")
