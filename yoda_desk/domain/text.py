"""Outside text, kept as text, and the wording that every front end shares."""

import re
import unicodedata

from yoda_desk.domain.language import tr

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CODE_OR_ESCAPE = r"(?ms)^(`{3,})[^`\n]*\n.*?^\1$|`[^`\n]+`|\\(?P<escaped>[\\`*\[\]<~&_#>])"


def visible(text: str) -> str:
    """Text with terminal escapes and direction overrides written out, so that they cannot act."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def first_line(text: str, most: int = 200) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= most else line[: most - 1] + "…"


def prose(message: str) -> str:
    """Our messages put commands in backticks, which only a terminal or Markdown reads well."""
    return re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"“\1”", message)


def fenced(text: str) -> str:
    """A Markdown code block that `text` cannot break out of."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def literal(text: str) -> str:
    """Markdown that reads as `text` does. Code spans, which our own messages use for commands, stay."""
    pieces = re.split(r"(`[^`\n]+`)", text)
    pieces[::2] = [re.sub(r"([\\`*\[\]<~&]|(?<!\w)_|^[#>])", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces).replace("\n", "\n\n")


def unescaped(markdown: str) -> str:
    """Without the backslashes that `literal` adds, for where Markdown is not rendered. Code stays whole."""
    return re.sub(_CODE_OR_ESCAPE, lambda found: found["escaped"] or found[0], markdown)


def name_key(name: str) -> str:
    """What makes two task names the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def has_word(text: str, word: str) -> bool:
    """Whether `word` stands whole in `text`: "A-104" and "1042" do not in "A-1042"."""
    if word not in text:
        return False
    # Only ASCII joins words here: Chinese puts no space around an identifier.
    return bool(re.search(rf"(?<!\w)(?<!\w[-.]){re.escape(word)}(?![-.]?\w)", text, re.ASCII))


def cost(usd: float | None, tokens: int | None = None) -> str:
    """Tokens stand in for a cost that is unknown. Empty if both are."""
    if usd is not None:
        return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
    if not tokens:
        return ""
    return tr("{count} tokens").format(count=f"{tokens / 1000:,.0f}k" if tokens >= 1000 else tokens)
