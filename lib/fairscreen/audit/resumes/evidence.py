"""The people whom a resume names, each with what the model and the document say for their owning it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairscreen.audit.resumes.case import PLACES, Case, is_given
from fairscreen.audit.resumes.people import Words, is_word, person_chances
from fairscreen.audit.resumes.phrases import PAIRED, Phrase
from fairscreen.audit.resumes.spelling import PARTICLES, any_of, parts_of
from fairscreen.sources.hints import word_lists

POSSIBLE, LIKELY, SURE = 1, 2, 3  # the model's points
SPELLED = {"label", "address", "properties"}
HEADER = {"first", "line", "contact"}
# Words that the model does not take for a name are still weighed if they have all the signs of one of these.
_PROMINENT = (
    {"first"},
    {"largest"},
    {"given", "place"},
    {"top", "line", "titled"},
    {"top", "line", "contact"},
)


@dataclass(frozen=True)
class Person:
    words: Words
    start: int
    end: int
    level: int
    signs: frozenset[str]  # its phrase's and its echoes', and "person" if the model reads the bare words so

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def parts(self) -> set[str]:
        return {word for word in re.findall(r"\w\w+", self.name.casefold()) if word not in PARTICLES}

    def marked(self, **signs: object) -> "Person":
        return replace(self, signs=self.signs | {sign for sign, holds in signs.items() if holds})


def people_in(cases: list[Case]) -> list[list[Person]]:
    """Alone, many a product reads as a person, but few do after "the". After "Dr." nearly any name does."""
    bare = person_chances(phrase.words for case in cases for phrase in case.likely)
    found = [_settled(c, [each for p in c.likely for each in _read(c, p, bare[p.words])]) for c in cases]
    everyone = [person for people in found for person in people]
    strict = person_chances((each.words for each in everyone if each.level == LIKELY), ("the",))
    lenient = person_chances((each.words for each in everyone if not each.level), ("Dr.",))
    forenames = person_chances(each.words[:1] for each in everyone if _may_lead(each))

    def judged(case: Case, person: Person) -> Person:
        person = person.marked(given=_may_lead(person) and forenames[person.words[:1]][0] > 0.7)
        last = person.words[-1].lower()
        if not person.level:
            level = POSSIBLE * (min(lenient[person.words]) > 0.5)
        elif person.level == SURE or min(strict[person.words]) > 0.85:
            level = SURE
        else:  # "Night Porter" and "Tarnwell Freight" end as few names do
            is_trade = last in word_lists()["also_words"] and "given" not in person.signs
            level = POSSIBLE if is_trade or is_word(last) else LIKELY
        is_name = "given" in person.signs or (level >= LIKELY and not case.repeats(person.name))
        is_name |= level > 0 and {"titled", "contact"} <= person.signs
        return replace(person, level=level).marked(first_line=is_name and {"first", "alone"} <= person.signs)

    return [_merged(c, [judged(c, each) for each in people]) for c, people in zip(cases, found, strict=True)]


def _settled(case: Case, people: list[Person]) -> list[Person]:
    """Most resumes open with the only person whom they name. That one needs no second opinion."""
    claims = [each for each in people if each.signs & {"person", "given", "titled", "largest", *SPELLED}]
    if len(claims) != 1 or not {"person", "first", "line"} <= claims[0].signs:
        return people
    person, last = claims[0], claims[0].words[-1].lower()
    if person.signs & {"single", "other", *PAIRED} or is_word(last) or last in word_lists()["also_words"]:
        return people
    return people if case.repeats(person.name) else [replace(person, level=SURE)]


def _may_lead(person: Person) -> bool:
    """Whether to ask if its first word is a name by itself. In a list of skills, too many are."""
    signs = person.signs
    if person.level == SURE or signs & {"given", "single", "inverted", "other"}:
        return False
    is_at_an_end = signs & {"top", "last"} and signs & {"alone", "first", "contact"}
    return bool(is_at_an_end or signs & {"margin", "introduced"})


def _read(case: Case, phrase: Phrase, chances: list[float]) -> Iterator[Person]:
    """The words that the model takes for a name, or else those that the document suggests."""
    words, signs = phrase.words, phrase.signs
    is_town = "town" in signs and "inverted" not in signs
    start, end = _named_span(words[:-1] if is_town and words[2:] else words, chances)
    spare, is_job = [*words[:start], *words[end:]], words[-1].lower() in word_lists()["jobs"]
    if end and spare and not is_job:  # it may be a school's name, or further down a prize's
        is_place = "".join(words[end:][:1]).lower() in word_lists()["after_a_place"]
        signs = signs - {"heads", "titled"} | ({"thing"} if is_place else set())
    phrase = replace(phrase, signs=signs | {"thing"} if is_town and not words[2:] else signs)
    may_trim = not signs & PAIRED and (len(words) > 3 or is_town or all(map(is_word, spare)))
    if not spare or (end - start > 1 and may_trim):
        person = _person(case, phrase, words[start:end], LIKELY).marked(person=True)
        is_settled = {"address", "top"} <= person.signs and not person.signs & {"single", *PAIRED}
        yield replace(person, level=SURE) if is_settled else person
        return
    pairs = [words[n : n + 2] for n in range(len(words) - 1)] if len(words) > 3 else []
    person = _person(case, phrase, next((pair for pair in pairs if "address" in case.echoes(pair)), words), 0)
    is_prominent = any(each <= person.signs for each in _PROMINENT) or (end and "top" in signs)
    if len(person.words) < 5 and (person.signs & SPELLED or (is_prominent and not signs & {*PAIRED, "town"})):
        yield person


def _named_span(words: Words, chances: list[float]) -> tuple[int, int]:
    """The longest stretch of a person's words, with the initials and particles beside them."""
    minor = (word in PARTICLES or word.endswith(".") or len(word) == 1 for word in words)
    flags = "".join(
        "x" if p > 0.5 else "." if joins else " " for joins, p in zip(minor, chances, strict=False)
    )
    spans = (found.span() for found in re.finditer(r"\.*x[x.]*", flags))
    return max(spans, key=lambda span: span[1] - span[0], default=(0, 0))


def _person(case: Case, phrase: Phrase, words: Words, level: int) -> Person:
    parts, signs = parts_of(" ".join(words)) or ["?"], phrase.signs | case.echoes(words)
    if "label" in signs and case.page.section(phrase.start) not in ("", "summary", "contact"):
        signs = signs - {"label"} | {"introduced"}  # further down, it may be a project's or a firm's
    if signs & {"largest", "margin"}:
        signs -= {"referee"}  # a sidebar's last section runs on into the main column
    first, last = (re.escape(part.title()) for part in (parts[0], parts[-1]))
    again = rf"\b(?:M[rsx]s?|Dr)\.? {last}\b|(?:^|\. ){first}(?:['\u2019]s| [a-z])|{last}\W+(?i:page|\d of)"
    elsewhere = f"{case.page.text[: phrase.start]}_{case.page.text[phrase.end :]}"
    recurs = parts[1:] and (parts[0].title() in elsewhere or parts[-1].title() in elsewhere)
    is_addressed = recurs and re.search(rf"\bDear (?:\w+\.? )?(?:{first}|{last})\b", case.text)
    is_ordinary = sum(part.lower() in case.ordinary for part in parts) > (len(parts) - 1) * bool(level)
    return Person(words, phrase.start, phrase.end, level, signs).marked(
        place=signs & PLACES,
        repeated=recurs and re.search(again, elsewhere, re.MULTILINE),
        given=parts[1:] and (is_given(parts[0]) or re.search(r"\w \w\. \w", " ".join(words))),
        single=len(words) == 1,
        ordinary=is_ordinary and "label" not in signs and not case.text.islower(),
        agent=_is_agent(case, phrase),
        other=is_addressed or ("thing" in signs and not signs & {*SPELLED, "largest"}),
    )


def _is_agent(case: Case, phrase: Phrase) -> bool:
    """Whether its line, the one above or the two below speak of recruiting."""
    above = case.text[max(phrase.start - 80, 0) : phrase.start].split("\n\n")[-1].split("\n")[-2:]
    below = case.text[phrase.end : phrase.end + 120].split("\n\n")[0].split("\n")[:3]
    return bool(re.search(any_of("agency"), " ".join(above + below)))


def _merged(case: Case, people: list[Person]) -> list[Person]:
    """One entry for each person, under the fullest name that holds up, with the signs of every mention."""
    people = [each for each in people if each.parts and not each.parts & word_lists()["no_name"]]
    people = [each for each in people if each.level or each.signs & SPELLED or each.signs >= HEADER]
    starts = sorted(each.start for each in people if "person" in each.signs and "single" not in each.signs)
    merged: list[Person] = []
    for person in sorted(
        people, key=lambda p: (not _holds(case, p), -len(p.parts), "other" in p.signs, p.start)
    ):
        limit = next((start for start in starts if start >= person.end), len(case.page.text))
        is_reachable = any(at < limit and case.page.is_near(person.end, at) for at in case.page.contacts)
        person = person.marked(reachable=is_reachable and (person.level == SURE or "top" in person.signs))
        same = [n for n, p in enumerate(merged) if person.parts <= p.parts or p.parts <= person.parts]
        if not same:
            merged.append(person)
            continue
        known = merged[same[0]]
        is_elsewhere = known.end <= person.start or person.end <= known.start
        if is_elsewhere and person.parts <= known.parts and not person.signs & {"other", "single", "referee"}:
            signs = known.signs - {"referee", "other"} | (person.signs - {"ordinary", "agent"})
            is_repeated = "alone" in known.signs & person.signs
            merged[same[0]] = replace(known, signs=signs).marked(repeated=is_repeated)
    return merged


def _holds(case: Case, person: Person) -> bool:
    """The line after a name may be a town, so a name on two lines needs more than one on a single line."""
    if "joined" not in person.signs:
        return bool(person.signs & {"person", "address"})
    parts, is_pair = parts_of(person.name), len(person.words) == 2 and person.level >= LIKELY
    return bool(is_pair or person.signs & {"largest", "properties"} or case.spells([parts[0], parts[-1]]))
