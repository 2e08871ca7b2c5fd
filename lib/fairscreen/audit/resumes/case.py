"""What a resume itself says of its owner, and the phrases of it that are worth the model's time."""

import re
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import unquote

from fairscreen.audit.resumes.people import Words, is_word
from fairscreen.audit.resumes.phrases import PAIRED, STATES, Page, Phrase, page_of, phrases_of
from fairscreen.audit.resumes.records import Applicant, Clues
from fairscreen.audit.resumes.spelling import EMAIL, LINK, ordinary_words, parts_of, pieces, spells
from fairscreen.sources.hints import word_lists
from fairscreen.sources.names import read_names

PLACES = {"top", "introduced", "heads", "margin", "contact"}  # the signs that a phrase stands as names do
_HANDLE = re.compile(r"(?i)(?:(?<![\w.])@|\bin/|(?:linkedin|github|skype|twitter): *)([\w.-]+)")
_MOST_PHRASES, _MOST_HANDLES = 12, 30  # of one resume


@dataclass(frozen=True)
class Case:
    text: str
    page: Page
    clues: Clues
    handles: list[str]  # from its e-mail addresses and profiles
    sites: list[str]  # the parts of its links' hosts, which may as well be a firm's
    ordinary: set[str]
    likely: tuple[Phrase, ...] = ()
    unlikely: tuple[Phrase, ...] = ()  # lines that nothing else speaks for

    def repeats(self, words: str) -> bool:
        """As a resume does its job title."""
        return self.text.lower().count(words.lower()) > 1

    def spells(self, parts: list[str], *, loosely: bool = False) -> bool:
        return any(spells(handle, parts, loosely=loosely) for handle in self.handles)

    def echoes(self, words: Words) -> set[str]:
        """The signs of where else the document has these words."""
        parts, letters = parts_of(" ".join(words)), _letters(*words)
        if not (names := pieces(" ".join(parts))):
            return set()
        initials = "".join(name[0] for name in names)
        short = {initials, initials[0] + initials[-1]} if names[1:] else set()
        has_initials = short & set(map(_letters, self.handles)) or self.spells(parts, loosely=True)
        found = {
            "address" if self.spells(parts) else "initials": has_initials,
            "site": any(spells(site, parts, loosely=False) for site in self.sites),
            "properties": any(
                {names[0], names[-1]} <= set(pieces(each)) or (names[1:] and letters in _letters(each))
                for each in self.clues.properties
            ),
            "largest": letters in _letters(self.clues.largest) and len(self.clues.largest) < 80,
            "margin": letters in _letters(self.clues.margins),
        }
        return {sign for sign, holds in found.items() if holds}


def case_of(applicant: Applicant) -> Case:
    clues, text = applicant.clues, "\n".join([applicant.text, *applicant.clues.links])
    links = [link.split("//")[-1].split("/") for link in re.findall(LINK, text)]
    handles = [found.partition("@")[0] for found in re.findall(EMAIL, text)] + _HANDLE.findall(text)
    handles = [*handles, *(unquote(piece) for link in links for piece in link[1:] if piece)][:_MOST_HANDLES]
    sites = [piece for link in links for piece in link[0].split(".")[:-1]][:_MOST_HANDLES]
    page, ordinary = page_of(applicant.text), ordinary_words(_HANDLE.sub(" ", text))
    case = Case(applicant.text, page, clues, handles, sites, ordinary)
    beside = _letters(*handles, *clues.properties, clues.largest, clues.margins)
    echoed, placed, unlikely = [], [], []
    for phrase in phrases_of(page, beside):
        words, signs = phrase.words, phrase.signs
        may_echo = beside and any(len(word) > 1 and word in beside for word in pieces(" ".join(words)))
        echoes = case.echoes(words) if may_echo and (words[1:] or "alone" in signs) else set()
        if not parts_of(" ".join(words)):
            continue
        if "label" in signs or ("address" in echoes and not signs & PAIRED and words[1:]):
            echoed.append(phrase)
        elif _is_plainly_no_name(phrase):
            continue
        elif echoes - {"initials", "site"}:
            echoed.append(phrase)
        elif _is_placed(phrase):
            placed.append(phrase)
        elif _is_a_short_line(phrase):
            unlikely.append(phrase)
        if _runs_on(phrase):
            placed.append(replace(phrase, words=words[:2], signs=signs - {"first", "alone", "line", "town"}))
    return replace(case, likely=(*echoed[:_MOST_PHRASES], *placed[:_MOST_PHRASES]), unlikely=tuple(unlikely))


def second_look(case: Case) -> Case:
    """At the unlikely phrases that are not all common words."""
    unusual = [each for each in case.unlikely if is_given(each.words[0]) or not all(map(is_word, each.words))]
    return replace(case, likely=tuple(unusual[:_MOST_PHRASES]))


def is_given(word: str) -> bool:
    return word.casefold() in _given_names()


@cache
def _given_names() -> set[str]:
    lists = ("names", "training_names", "validation_names", "test_names")
    return {name.casefold() for which in lists for group in read_names(which) for name in group.first}


def _letters(*texts: str) -> str:
    return "".join(pieces(" ".join(texts)))


def _is_plainly_no_name(phrase: Phrase) -> bool:
    """A job title, a street or a town, which the model would take time over and sometimes get wrong."""
    words, signs, last = phrase.words, phrase.signs, phrase.words[-1].lower()
    if last in word_lists()["jobs"]:
        return len(words) < 3 or bool(signs & PAIRED) or all(map(is_word, words[:2]))
    if "inverted" in signs:
        return bool(re.fullmatch(STATES, words[-1]))
    is_street = "thing" in signs and last in word_lists()["after_a_place"] | {"way", "lane"}
    return is_street or ("town" in signs and len(words) < 3 and "first" not in signs)


def _is_placed(phrase: Phrase) -> bool:
    signs = phrase.signs
    if len(phrase.words) == 1:
        return {"top", "line"} <= signs or {"first", "alone"} <= signs
    if signs & PAIRED:
        return bool(signs & {"top", "heads"}) if len(phrase.words) == 2 else {"top", "inverted"} <= signs
    return "top" in signs if "thing" in signs else bool(signs & {*PLACES, "last", "other"})


def _is_a_short_line(phrase: Phrase) -> bool:
    if "joined" in phrase.signs:
        return len(phrase.words) == 2 and "".join(phrase.words).isupper()
    is_free = "line" in phrase.signs and not phrase.signs & {"inverted", "referee", "thing"}
    return is_free and 1 < len(phrase.words) < 5


def _runs_on(phrase: Phrase) -> bool:
    """A long title on the same line can drown the two words before it."""
    if "first" not in phrase.signs or len(phrase.words) < 4 or phrase.signs & PAIRED:
        return False
    return phrase.words[2].lower() not in word_lists()["after_a_place"] and is_word(phrase.words[2])
