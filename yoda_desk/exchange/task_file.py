"""Task files: TOML as people save and type it."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.tasks.keys import key_types, with_absolute_folders
from yoda_desk.domain.tasks.task import FOLDER_KEYS, MAX_TASK_FILE_BYTES, Action, Task
from yoda_desk.domain.tasks.validation import task_values

_BACKSLASH_CURE = tr_later(
    "a backslash in double quotes starts an escape. Use 'single quotes', or / in a path"
)
_COMMENT_OR_STRING = re.compile(
    r"""#[^\n]*|'''.*?'{3,5}|'[^']*'|(?P<escaping>"{3}(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*")""", re.DOTALL
)
# Valid TOML that nobody means: the \b of a pattern, and the \t or \n of C:\temp and .\new.
_ESCAPE = re.compile(r"""\\\\|(?P<unmeant>\\[bf]|(?<![^\s"'=(])(?:[C-Zc-z]:|\.\.?)\\[tnr][a-z])""")


def read_task_file(content: bytes, path: str) -> dict[str, Any]:
    """Plain values for `parse_task`. Relative folders are taken from the folder of `path`."""
    try:
        if len(content) > MAX_TASK_FILE_BYTES:
            raise InputError(tr("is larger than the limit of 1 MB"))
        values = _parse(decoded(content))
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    return with_absolute_folders(values, Path(path).absolute().parent)


def write_task_file(task: Task) -> str:
    """The keys that differ from their defaults."""
    import tomlkit

    def readable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: readable(entry) for key, entry in value.items() if entry != []}
        if isinstance(value, list):
            entries = [readable(entry) for entry in value]
            if len(str(value)) < 80 or isinstance(value[0], dict):
                return entries
            return tomlkit.item(entries).multiline(True)
        return tomlkit.value(_quoted(value)) if isinstance(value, str) else value

    values = readable(task_values(task))
    if "env" in values:  # on one line, so that a key added at the end does not land in it
        values["env"], variables = tomlkit.inline_table(), values["env"]
        values["env"].update(variables)
    return tomlkit.dumps(values)


def _quoted(text: str) -> str:
    """Backslashes and line breaks stand as they are, wherever TOML allows it."""
    if not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text):
        if "\n" in text and "'''" not in text and not text.endswith("'"):
            return f"'''\n{text}'''"
        if re.search(r'["\\]', text) and not re.search("['\n]", text):
            return f"'{text}'"
    escaped = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", _by_number, re.sub(r'["\\]', r"\\\g<0>", text))
    return f'"""\n{escaped}"""' if "\n" in text else f'"{escaped}"'


def _by_number(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04X}"


def decoded(content: bytes) -> str:
    """A text file as any editor saves it."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:  # UTF-16 without a mark is valid UTF-8, with NULs
            return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    raise InputError(tr("is not UTF-8 text. Save it as UTF-8"))


def _parse(text: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain(str(error), text)) from None
    except (RecursionError, ValueError):
        raise InputError(tr("holds a number that is too long, or lists that are nested too deep")) from None
    _refuse_unmeant_escapes(text, values)
    _refuse_swallowed_keys(text, values)
    return values


def _refuse_swallowed_keys(text: str, values: dict[str, Any]) -> None:
    """In TOML, every key below [env] or [[actions]] belongs to that table."""
    bare = _COMMENT_OR_STRING.sub("", text)
    tables = (("[env]", [values.get("env")], ()), ("[[actions]]", values.get("actions"), key_types(Action)))
    for header, entries, own in tables:
        for entry in entries if isinstance(entries, list) and header in bare else ():
            for key in entry if isinstance(entry, dict) else ():
                if key in key_types(Task) and key not in own:
                    raise InputError(
                        tr("{key} stands below {header}, and so belongs to it. Move it above").format(
                            key=key, header=header
                        )
                    )


def _refuse_unmeant_escapes(text: str, values: dict[str, Any]) -> None:
    for token in _COMMENT_OR_STRING.finditer(text):
        for escape in _ESCAPE.finditer(text, *token.span()) if token["escaping"] else ():
            if escape["unmeant"]:
                line = text.count("\n", 0, escape.start()) + 1
                raise InputError(tr("line {line}: {problem}").format(line=line, problem=tr(_BACKSLASH_CURE)))
    for key in (*FOLDER_KEYS, "copy_files", "keep_files"):
        paths = values[key] if isinstance(values.get(key), list) else [values.get(key)]
        if any(isinstance(one, str) and re.search("[\t\n\r]", one.strip()) for one in paths):
            raise InputError(f"{key}: {tr(_BACKSLASH_CURE)}")


def _explain(message: str, text: str) -> str:
    place = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", message, re.DOTALL)
    if not place:
        return tr("is not valid TOML: {message}").format(message=message)
    cause, line = place[1], text.split("\n")[int(place[2]) - 1]
    if re.match("Unescaped|Invalid hex|Escaped character", cause):
        cause = tr(_BACKSLASH_CURE)
    elif cause.startswith("Cannot overwrite"):
        cause = tr("this key is given twice")
    elif line.startswith("```"):
        cause = tr("remove the ``` lines around the text")
    elif re.match(r"[^\"']*[^\S \t]", line):
        cause = tr("holds a no-break or full-width space. Type a plain one")
    elif re.search(r"^[^\"']*[“”‘’＂「＝]", line):
        cause = tr('use plain quotes and signs, as in name = "audit"')
    elif re.match(r"\s*[\w.-]+\s*=\s*(True|False|TRUE|FALSE)\b", line):
        cause = tr("write true or false in lower case")
    elif re.match(r"""\s*[\w.-]+\s*=\s*[^\s"'\[{]""", line):
        cause = tr('{cause}. Text needs quotes, as in timeout = "30m"').format(cause=cause)
    return tr("line {line}: {problem}").format(line=place[2], problem=cause)
