"""Keeps secrets out of what a run leaves behind."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from yoda_desk.domain.permissions import encodings
from yoda_desk.domain.permissions.credentials import DISTINCTIVE_LENGTH

MASK = "[secret]"
_NEVER_ESCAPED = re.compile(r"[\w.-]+", re.ASCII)


class Masker:
    def __init__(self) -> None:
        #: Each secret, with the variable or file that it came from.
        self.sources: dict[str, str] = {}
        #: Each way in which a secret may be written, with that secret. The longest comes first.
        self._forms: dict[str, str] = {}
        #: The same for base64 and hex, which may be broken over lines.
        self._encoded: dict[str, str] = {}
        #: Each of `_forms` holds one of these, which are fewer.
        self._signs: set[str] = set()
        self._longest_encoded = 0

    def add(self, secrets: Mapping[str, str] | Iterable[str]) -> None:
        """A mapping says where each came from."""
        for whole in secrets:
            # Tools number or indent the lines of what they show.
            lines = (line for line in map(str.strip, whole.splitlines()) if len(line) >= DISTINCTIVE_LENGTH)
            for secret in filter(None, {whole.strip(), *lines}):
                self.sources[secret] = secrets[whole] if isinstance(secrets, Mapping) else ""
                encoded = encodings.encoded(secret)
                short = [form for form in encoded if not encodings.looks_encoded(form)]
                self._forms |= dict.fromkeys([*encodings.escaped(secret), *short], secret)
                self._encoded |= dict.fromkeys(encoded, secret)
                self._signs |= {max(_NEVER_ESCAPED.findall(secret), key=len, default=""), *short}
        self._forms, self._encoded = _longest_first(self._forms), _longest_first(self._encoded)
        self._longest_encoded = max(map(len, self._encoded), default=0)

    def found_in(self, text: str) -> dict[str, str]:
        """The forms that it holds, each with its secret."""
        return {form: secret for form, secret in self._forms.items() if form in text} | self._encoded_in(text)

    def text(self, text: str) -> str:
        return self._without_forms(self._without_encoded(text))

    def content(self, content: bytes) -> bytes:
        return self.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def data(self, data: Any) -> Any:
        """Decoded JSON with each string masked."""
        if isinstance(data, str):
            return self.text(data)
        if isinstance(data, dict):
            return {name: self.data(value) for name, value in data.items()}
        return [self.data(value) for value in data] if isinstance(data, list | tuple) else data

    def split(self, text: str) -> tuple[str, str]:
        """For a stream: the masked part that is safe to pass on, and an end that may begin a secret."""
        if not self._forms:
            return text, ""
        text = self._without_encoded(text)
        # There is room for its line breaks, and for a whole line before them.
        reach = 2 * self._longest_encoded + 160 if self._encoded else 0
        cut = len(text) - encodings.open_end(text[max(0, len(text) - reach) :])
        for form in self._forms:
            start = max(0, len(text) - len(form) + 1)
            while (start := text.find(form[0], start, cut)) >= 0 and not form.startswith(text[start:]):
                start += 1
            cut = start if start >= 0 else cut
        # Never cut through a whole secret, whose end may look like the start of another.
        while spanning := [
            found
            for form in self._forms
            if 0 <= (found := text.find(form, max(0, cut - len(form) + 1), cut + len(form) - 1)) < cut
        ]:
            cut = min(spanning)
        return self._without_forms(text[:cut]), text[cut:]

    def _encoded_in(self, text: str) -> dict[str, str]:
        if not (self._encoded and (text := encodings.encoded_parts(text, self._longest_encoded))):
            return {}
        return {form: secret for form, secret in self._encoded.items() if form in text}

    def _without_forms(self, text: str) -> str:
        for sign in self._signs:
            if sign in text:
                for form in self._forms:
                    text = text.replace(form, MASK)
                break
        return text

    def _without_encoded(self, text: str) -> str:
        for form in self._encoded_in(text):
            text = re.sub(encodings.LINE_BREAK.join(map(re.escape, form)), MASK, text)
        return text


def _longest_first(forms: Mapping[str, str]) -> dict[str, str]:
    return {form: forms[form] for form in sorted(forms, key=len, reverse=True)}
