"""Which item each finding of a report belongs to. Only an equal key joins two, never likeness."""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from yoda_desk.domain.inbox.item import Item
from yoda_desk.domain.language import trn
from yoda_desk.domain.runs.report import MAX_FINDINGS, OUTPUT_KEY, OVERFLOW_KEY, Finding, severity_rank
from yoda_desk.domain.text import first_line

#: Gives the item that has a key, if there is one.
Find = Callable[[str], Item | None]
#: Gives the form in which two spellings of one key are equal.
Spelling = Callable[[str], str]
#: Says whether a finding is another problem than the item that has its key.
Differs = Callable[[Finding, Item], bool]

_MOST_HINTS = 3
#: A file may have many problems. Any other key is taken to name one, in whatever words.
_FILE = re.compile(r"[\w./-]+\.[A-Za-z]\w{0,4}(:\d+)?")
#: An advisory's or an order's number names one thing, whichever functions its title speaks of.
_NUMBERED = re.compile(r"(?i)ghsa-|(?<![\d:])\d{4}(?!-\d\d-)")
_CODE_NAME = re.compile(r"\b\w+(?=\()|\b\w*[a-z][_A-Z]\w+", re.ASCII)
_FILLERS = """the and for with that this from are was were has have had not but its can could should would
    when into than then there which now also does been being any all line file found
    still again holds same unchanged present open remains persists before yesterday"""


class Match(NamedTuple):
    #: Under the key of its item, which may be spelled otherwise than the report has it.
    finding: Finding
    #: None for a new one.
    item: Item | None


def folded(key: str) -> str:
    """Without case or spacing. A space between two digits stays, since "1 23" is not "12 3"."""
    spaced = " ".join(unicodedata.normalize("NFKC", key).casefold().split())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)


def matched(findings: Sequence[Finding], find: Find, spelling: Spelling, differs: Differs) -> list[Match]:
    """One match for each finding, in their order. No two findings get the same key."""
    groups: dict[str, list[int]] = defaultdict(list)
    findings = [_by_its_text(found, find) for found in findings]
    for at, found in enumerate(findings):
        groups[spelling(found.key)].append(at)
    matches: dict[int, Match] = {}
    for places in groups.values():
        group = [findings[at] for at in places]
        shared = _under_one_key(group, find, lambda key: spelling(key) in groups, differs)
        matches.update(zip(places, shared, strict=True))
    return [matches[at] for at in range(len(findings))]


def _by_its_text(found: Finding, find: Find) -> Finding:
    """A script's plain output has no key, so each different text is a finding of its own."""
    first = find(OUTPUT_KEY) if found.key == OUTPUT_KEY else None
    if not first or first.detail.startswith(found.detail):  # replies follow the text
        return found
    return replace(found, key=f"{OUTPUT_KEY}:{_digest(found.detail)}")


def shares_its_key(item: Item) -> bool:
    """It was reported under the key of another finding."""
    return reported_as(item.key)[0] != item.key


def reported_as(key: str) -> tuple[str, int]:
    """The key that reports give to an item's finding, and its number among those that share it."""
    numbered = re.fullmatch(r"(?s)(.*) \(finding (\d{1,9})\)", key)
    return (numbered[1], int(numbered[2])) if numbered else (key, 1)


def _digest(text: str) -> str:
    from hashlib import sha256  # it loads OpenSSL, which no listing needs

    return sha256(text.encode()).hexdigest()[:16]


def _under_one_key(
    group: list[Finding], find: Find, is_reported: Callable[[str], bool], differs: Differs
) -> list[Match]:
    """The first finding that a key ever had keeps it, and each further one gets a numbered key."""
    known = {item.key: item for found in group if (item := find(found.key))}
    first_key = next(iter(known), group[0].key)

    def numbered() -> Iterator[str]:
        return (key for number in count(2) if not is_reported(key := f"{first_key} (finding {number})"))

    for key in numbered():
        if not (item := find(key)):
            break
        known[item.key] = item
    free = (key for key in numbered() if not find(key))
    matches: list[Match] = []
    for found, item in zip(group, _paired(group, list(known.values()), differs), strict=True):
        key = item.key if item else next(free) if known or matches else first_key
        matches.append(Match(replace(found, key=key), item))
    return matches


def _paired(group: list[Finding], known: list[Item], differs: Differs) -> list[Item | None]:
    titled: dict[str, deque[Item]] = defaultdict(deque)
    for item in known:
        titled[folded(item.title)].append(item)
    pairs = [same.popleft() if (same := titled[folded(found.title)]) else None for found in group]
    taken = {item.id for item in pairs if item}
    left, reworded = [item for item in known if item.id not in taken], pairs.count(None)
    # With more findings than items, one is new and nothing says which. Any that went to an old item
    # could be the new one, hidden there.
    if reworded > len(left):
        return pairs
    if reworded < len(left):
        spelled = {found.key for found in group}
        left.sort(key=lambda item: (item.recovered, item.state != "open", item.key not in spelled))
    # A key that several findings have had does not say which this is, so a guess must not put it away.
    for at, found in enumerate(group):
        if not pairs[at] and (old := next((one for one in left if not differs(found, one)), None)):
            left.remove(old)
            pairs[at] = None if len(known) > 1 and _is_put_away(old) else old
    return pairs


def is_another_problem(found: Finding, item: Item) -> bool:
    """For a model, which may give tonight's problem the key of an old one. It only ever shows more.

    A reworded repeat has a good part of the old title's words somewhere, or the old text has its title's.
    """
    if found.fixed or _NUMBERED.search(found.key):
        return False
    old_title = item.first_title or item.title
    new, old = f"{found.title} {found.detail}", f"{old_title} {item.title} {item.detail} {item.latest}"

    def shares(terms: Callable[[str], set[str]], part: float) -> bool:
        for title, text in ((found.title, old), (old_title, new)):
            told = terms(title) - terms(found.key)
            if len(told & terms(text[:5000])) >= part * len(told):
                return True
        return False

    return not shares(_code_names, 0.01) or bool(_FILE.fullmatch(found.key) and not shares(_stems, 0.5))


@lru_cache(maxsize=1024)  # under one key, each finding is compared with each item
def _stems(text: str) -> set[str]:
    """The starts of the words that mean something. Chinese has no spaces, so it gives pairs of characters."""
    words = set(re.findall(r"[^\W\d_\u3040-\u9fff]{3,}", text.casefold())).difference(_FILLERS.split())
    return {word[:4] for word in words} | set(re.findall(r"(?=([\u3040-\u9fff]{2}))", text))


@lru_cache(maxsize=1024)
def _code_names(text: str) -> set[str]:
    return set(_CODE_NAME.findall(text))


def _is_put_away(item: Item) -> bool:
    return item.state == "muted" or (item.state == "done" and not item.absent)


def past_the_limit(
    within: Sequence[Match], past: Sequence[Match], lists: Sequence[Item], spelling: Spelling
) -> list[Match]:
    """What becomes of the findings past a report's limit, given the items that list earlier ones.

    One that has an item stays with it, and so does one that a list names. The others are new: they get
    items while the run has made fewer than the limit, and the rest of them get a new list.
    """
    listed = {(spelling(key), severity): item for item in lists for key, severity in _entries(item.detail)}
    room = MAX_FINDINGS - sum(not match.item for match in within)
    matches, lists_seen, unlisted = [], {}, []
    for found, item in past:
        if item:
            matches.append(Match(found, item))
        elif holder := listed.get((spelling(found.key), found.severity)):
            lists_seen[holder.id] = holder
        elif room > 0:
            matches.append(Match(found, None))
            room -= 1
        else:
            unlisted.append(found)
    for one in lists_seen.values():
        matches.append(Match(Finding(one.key, one.title, one.severity, one.detail), one))
    if unlisted:
        detail = "\n".join(f"- {first_line(one.title)} ({one.key}, {one.severity})" for one in unlisted)
        key = f"{OVERFLOW_KEY}:{_digest(detail)}" if lists else OVERFLOW_KEY
        title = trn("{n} more finding", "{n} more findings", len(unlisted))
        severity = max((one.severity for one in unlisted), key=severity_rank)
        same = next((one for one in lists if one.key == key), None)
        matches.append(Match(Finding(key, title, severity, detail), same))
    return matches


def _entries(detail: str) -> Iterator[tuple[str, str]]:
    """The keys and severities in a list. A title or key may hold brackets, so a line has some readings."""
    for line in detail.splitlines():
        start, _, severity = line.removesuffix(")").rpartition(", ")
        parts = start.rsplit(" (", 4)
        yield from ((" (".join(parts[at:]), severity) for at in range(1, len(parts)))


def likeliest(found: Finding, missing: Sequence[Item]) -> tuple[int, ...]:
    """The ids of the few missing items that share most words with a new finding. It is only a hint."""
    own = _words(found.key, found.title, found.detail)
    ranked = sorted(missing, key=lambda item: -len(own & _words(item.key, item.title, item.detail)))
    return tuple(item.id for item in ranked[:_MOST_HINTS])


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text[:500].casefold())}
