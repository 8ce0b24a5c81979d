"""Asking the person at the terminal about a call."""

import select
import sys
from contextlib import suppress

from yoda_desk.cli.output import Styled, indented, warn
from yoda_desk.client.desk import Desk
from yoda_desk.domain.duration import tidy
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Approval, Choice, Offer

_ONCE: dict[str, Choice] = {"y": "allow_once", "yes": "allow_once", "n": "deny_once", "no": "deny_once"}
_ALWAYS: dict[str, Choice] = {"a": "allow_always", "d": "deny_always"}
_IN_REPLY: dict[str, Choice] = {"r": "allow_run"}


def ask(desk: Desk, approval: Approval) -> None:
    """Returns once the call is answered, here or elsewhere, or has waited too long."""
    _drop_typed_ahead()
    call = approval.call
    warn(
        Styled(
            "\n" + tr("{task} asks to use {tool}:").format(task=approval.task, tool=call.tool),
            "yellow",
            bold=True,
        ),
        indented(call.whole, 4),
    )
    choices, menu = _ONCE, tr("[y] Allow once  [n] Deny")
    if approval.offer.rules and approval.in_reply:
        choices = _ONCE | _IN_REPLY | _ALWAYS
        menu = tr("[r] Allow for this reply  [y] Allow once  [a] Always allow  [n] Deny  [d] Always deny")
    elif approval.offer.rules:
        choices, menu = (
            _ONCE | _ALWAYS,
            tr("[y] Allow once  [a] Always allow for this task  [n] Deny  [d] Always deny"),
        )
    while _is_open(desk, approval):
        warn(f"{menu}: ", end="")
        if (typed := _line(desk, approval)) is None:
            break
        if not typed:
            warn("")  # Ctrl-D leaves the cursor on the question's line
        if choice := choices.get(tidy(typed) if typed else "n"):
            try:
                return desk.answer(
                    approval.id, choice, () if choice in _ONCE.values() else _rules(approval.offer)
                )
            except InputError as error:
                warn(str(error))
    warn("", tr("That request is no longer open."))


def _is_open(desk: Desk, approval: Approval) -> bool:
    return any(other.id == approval.id for other in desk.approvals())


def _drop_typed_ahead() -> None:
    """Keys pressed before the question showed are no answer to it."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _line(desk: Desk, approval: Approval) -> str | None:
    """Empty at the end of input, and None if the request closes first."""
    while sys.platform != "win32" and not select.select([sys.stdin], [], [], 0.5)[0]:
        if not _is_open(desk, approval):
            return None
    return sys.stdin.buffer.readline().decode(errors="replace")


def _rules(offer: Offer) -> tuple[str, ...]:
    numbered = {str(number): rules for number, rules in enumerate(offer.choices, 1)}
    warn(*(f"  {number}  {'  +  '.join(rules)}" for number, rules in numbered.items()))
    if _offer_for_editing((*offer.rules, *offer.others)):
        warn(
            tr(
                "Which rule? Enter takes 1. Type a number, or a rule of your own; the Up key brings them "
                "to edit."
            )
        )
    else:
        warn(tr("Which rule? Enter takes 1. Type a number, or a rule of your own."))
    try:
        typed = input(tr("Rule:") + " " if sys.stdout.isatty() else "").strip()
    except (EOFError, UnicodeError):
        raise InputError(tr("No rule was chosen.")) from None
    return numbered.get(tidy(typed) or "1", (typed,))


def _offer_for_editing(rules: tuple[str, ...]) -> bool:
    if sys.platform != "win32" and sys.stdout.isatty():
        with suppress(ImportError):
            import readline

            readline.clear_history()
            for rule in reversed(rules):
                if rule.isprintable():
                    readline.add_history(rule)
            return True
    return False
