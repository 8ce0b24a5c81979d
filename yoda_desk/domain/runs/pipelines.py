"""The pipelines of a shell script, as they are written. A single command is a pipeline of one stage."""

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from yoda_desk.domain.permissions import shell

if TYPE_CHECKING:
    from tree_sitter import Node

_SIMPLE = ("command", "declaration_command", "unset_command")
_WRAPPERS = ("redirected_statement", "negated_command")
#: The parser drops a lone dash before a here-document.
_REDIRECT = re.compile(r"$|\d*[<>]|&>|-<<")
_COMPARED_CHARACTERS = 300
_PLAIN = re.compile(r"[\w./][\w./-]*( [\w./-][\w./:,=+-]*)*", re.ASCII)
_KEYWORDS = {
    *("if", "for", "select", "while", "until", "case", "function"),
    *("declare", "export", "local", "readonly", "typeset", "unset", "unsetenv"),
}
_QUOTING = re.compile(r"""['"\\]""")


class Stage(Struct, frozen=True):
    #: As they were typed, without redirects. Empty for a loop, a group or a subshell.
    typed: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        return [_unquoted(word) for word in self.typed]

    def is_printed_as(self, text: str) -> bool:
        """Bash prints a command with its own spacing, and with the redirects last."""
        ours, theirs = _squeezed("".join(self.typed)), _squeezed(text)
        if len(ours) > _COMPARED_CHARACTERS:
            return theirs.startswith(ours[:_COMPARED_CHARACTERS])
        return bool(ours and theirs.startswith(ours) and _REDIRECT.match(theirs, len(ours)))


class Pipeline(Struct, frozen=True):
    stages: tuple[Stage, ...]
    #: It is a condition, or `||` follows it.
    guarded: bool = False
    background: bool = False


def plain_words(script: str) -> tuple[str, ...]:
    """Its words, if it is one command with nothing that means more to a shell. That needs no parser."""
    words = tuple(script.split(" ")) if _PLAIN.fullmatch(script) else ()
    return () if words and words[0] in _KEYWORDS else words


def pipelines(script: str) -> list[Pipeline]:
    """All of them, however deeply nested, in the order of the text."""
    return [Pipeline((Stage(words),))] if (words := plain_words(script)) else _parsed(script)


def _parsed(script: str) -> list[Pipeline]:
    found, staged = [], set[int]()
    waiting = [(shell.syntax_tree(script), False, False)]
    while waiting:
        node, guarded, background = waiting.pop()
        background |= bool(node.next_sibling and node.next_sibling.type == "&")
        if node.id not in staged and node.type in ("pipeline", *_SIMPLE):
            stages = list(_stages(node, staged))
            found.append(Pipeline(tuple(map(_stage, stages)), guarded, background))
        children = reversed(node.named_children)
        waiting += [(child, guarded or _is_guarded(child), background) for child in children]
    return found


def functions(script: str) -> dict[str, str]:
    """The body of each function that is defined at the top of the script, by its name."""
    defined = (node for node in shell.syntax_tree(script).children if node.type == "function_definition")
    return {_text(node.named_children[0]): _text(node.named_children[-1]) for node in defined}


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _stages(node: "Node", staged: set[int]) -> Iterator["Node"]:
    """The parser hangs a redirect on all that precedes it, and what follows a here-document on that."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        staged.add(node.id)
        children = [child for child in node.named_children if child.type != "comment"]
        if node.type == "pipeline":
            waiting += reversed(children)
        elif node.type in _WRAPPERS and children:
            waiting.append(children[0])
        elif node.type == "list" and node.parent and node.parent.type in ("pipeline", *_WRAPPERS):
            waiting.append(children[-1])
        else:
            yield node
            waiting += _after_here_document(node, staged)


def _after_here_document(node: "Node", staged: set[int]) -> list["Node"]:
    redirect = node.next_named_sibling
    if not redirect or redirect.type != "heredoc_redirect":
        return []
    return [child for child in redirect.named_children if child.type == "pipeline" and child.id not in staged]


def _stage(node: "Node") -> Stage:
    if node.type not in _SIMPLE:
        return Stage()
    words = (child for child in node.children if not child.type.endswith("_redirect"))
    return Stage(tuple(map(_text, words)))


def _is_guarded(node: "Node") -> bool:
    before, after = node.prev_sibling, node.next_sibling
    is_condition = before is not None and before.type in ("if", "elif", "while", "until")
    return is_condition or (after is not None and after.type == "||")


def _squeezed(text: str) -> str:
    return re.sub(r"\\\n|\s", "", text)


def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word)) if _QUOTING.search(word) else word
    except ValueError:
        return word
