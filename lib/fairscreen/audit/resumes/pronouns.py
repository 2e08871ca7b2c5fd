"""Each word of a resume that gives its owner's gender, with the part that it plays."""

import re
from collections.abc import Iterator

from fairscreen.sources.hints import word_lists

_PLAIN = {"he": "subject", "she": "subject", "him": "object", "hers": "owned"}
_PLAIN |= {"himself": "self", "herself": "self"}
_NEXT = re.compile(r"[ \t]*\n?[ \t]*[\"'\u2018\u201c(\[*_$£€#~]*(\w[\w-]*)(?: (\w+))?")


def pronouns(text: str, owner: set[str]) -> Iterator[tuple[int, int, str]]:
    """Spans with their slots. `owner` has the words of the owner's name, in lower case."""
    declared = r"(?i)\b(?:s?he|they) ?/ ?(?:hi[ms]|hers?|the[my])(?: ?/ ?(?:his|hers|theirs))?\b"
    yield from ((*found.span(), "pronouns") for found in re.finditer(declared, text))
    stated = r"(?:\b(?:gender|sex)[*_ ]*[:\t\n]|^(?:gender|sex) )[*_\s]{0,9}"
    for found in re.finditer(rf"(?im){stated}(female|male|woman|man|non-?binary|[mf])\b", text):
        yield *found.span(1), "gender"
    either = r"(?:s?he|hi[sm]|hers?)(?:self)?"
    generic = rf"(?i)\b{either}(?: ?/ ?| or ){either}\b|\bs/he\b|\bH(?:er|is) Majesty"
    yield from ((*found.span(), "") for found in re.finditer(generic, text))
    for found in re.finditer(r"\b(?:[Hh](?:e|im|is|ers?|imself|erself)|[Ss]he)\b", text):
        word = found[0].lower()
        if word in _PLAIN:
            yield *found.span(), _PLAIN[word]
        elif word == "his":
            yield *found.span(), "owner" if _leads_a_noun(text, found.end()) else "owned"
        else:
            is_owner = _leads_a_noun(text, found.end()) and not _receives(text, found, owner)
            yield *found.span(), "owner" if is_owner else "object"


def _leads_a_noun(text: str, end: int) -> bool:
    following, stops = _NEXT.match(text, end), word_lists()["after_an_object"]
    if not following:
        return False
    if "\n" not in following[0] and not following[0].lstrip()[0].islower():  # a sum, a quotation or a title
        return True
    word, second = following[1].lower(), (following[2] or "").lower()
    if word in ("more", "well", "very", "most"):  # "his more recent work", but "knew her well"
        return bool(second) and second not in stops | {"much"}
    is_adverb = word in word_lists()["adverbs"] and (not second or second in stops)
    return word not in stops and not is_adverb


def _receives(text: str, her: re.Match, owner: set[str]) -> bool:
    """As in "they gave her responsibility". Where she is the subject, the object would be "herself"."""
    clause = re.split(
        r"(?<!\bM[sr])(?<!Mrs)(?<!Dr)[.;!?]\s|\n|\b(?:which|that|who)(?= )",
        text[max(her.start() - 200, 0) : her.start()],
    )
    words = re.findall(r"[\w'\u2019]+", clause[-1].lower())
    if not words or words[-1] not in word_lists()["two_objects"]:
        return False
    if len(words) == 1:  # a bullet's subject is the owner, and a relative clause's is not
        is_subject = not re.search(r"(?:which|that|who) \w+ \Z", text[max(her.start() - 30, 0) : her.start()])
    else:
        is_subject = bool({"she", *owner} & set(words))
    following = _NEXT.match(text, her.end())
    has_two_already = following and (following[2] or "") in ("a", "an", "the")  # "gave her team an award"
    return not is_subject and not has_two_already
