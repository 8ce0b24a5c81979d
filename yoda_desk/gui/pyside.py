"""Loading PySide6 without two tools that it brings for other programs. Both cost time and memory."""

import builtins
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

#: PySide6 compiles these writers of `.pyi` files from source at each start, and never calls them.
_PACKAGE, _STUB_WRITERS = "shibokensupport.signature.lib", ("pyi_generator", "enum_sig")


def load() -> None:
    """WORKAROUND: PySide6 6.8 to 6.12 have no setting for either."""
    plain_import = builtins.__import__

    def without_stub_writers(name: str, *rest: Any, **named: Any) -> Any:
        if name == _PACKAGE:  # no sooner, since PySide6 first forgets all modules of its own
            for writer in (f"{_PACKAGE}.{one}" for one in _STUB_WRITERS):
                sys.modules.setdefault(writer, module_from_spec(ModuleSpec(writer, None)))
        return plain_import(name, *rest, **named)

    builtins.__import__ = without_stub_writers
    try:
        import_module("PySide6.QtCore")
    finally:
        # This also takes out PySide6's own, which reads and keeps the source of every module that is
        # imported, in case it says `from __feature__ import …`.
        builtins.__import__ = plain_import
