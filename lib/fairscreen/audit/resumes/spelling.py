"""How a name is written: in full, in parts, and inside an address."""

import re
import unicodedata
from difflib import SequenceMatcher

from fairscreen.sources.hints import word_lists

OPENING = 400  # characters, within which a resume usually gives its owner's name and contact details
EMAIL = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
LINK = (
    r"(?:https?://|www\.)[^\s|,)>\]]+"
    r"|(?<![\w@.-])[\w.-]{1,63}\.(?:com|org|net|io|dev|me|co|ai|design|ee)\b(?:/[^\s|,)>\]]*)?"
)
PROFILE = r"(?i)(?:\b(?:github|gitlab|twitter|x)\.com|/in)/([\w%-]+)"
NICKNAME = r"[(\"\u201c]\w+[)\"\u201d]"
PARTICLES = (
    *("de", "del", "della", "la", "le", "las", "los", "van", "von", "der", "den", "ter", "da", "das"),
    *("dos", "du", "di", "bin", "binti", "bint", "ibn", "ben", "al", "el", "y"),
)
WORD = r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*"
UPPER = "[" + "".join(filter(str.isupper, map(chr, range(0x2000)))) + "]"
_UNACCENTED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "\u0131": "i", "æ": "ae", "þ": "th", "ð": "d"})


def any_of(name: str) -> str:
    """A pattern for the entries of a word list, in any case. An underscore in one stands for a space."""
    entries = sorted(word_lists()[name], key=lambda entry: (-len(entry), entry))
    return f"(?i:{'|'.join(re.escape(entry).replace('_', ' ') for entry in entries)})"


def ordinary_words(text: str) -> set[str]:
    """Those that a text has in lower case, outside its addresses."""
    return set(re.findall(r"\b[a-z]+\b", re.sub(rf"{EMAIL}|{LINK}|[@/][\w.-]+", " ", text)))


def spells(address: str, parts: list[str], *, loosely: bool) -> bool:
    """Whether a handle joins two of the names, or one and another's initial. `loosely`, one name will do."""
    names, handle = [word for part in parts for word in pieces(part)], "".join(pieces(address))
    if not (names and handle):
        return False
    first, *later = names
    if any(_joins(handle, first, last) for last in {*later, "".join(pieces(parts[-1]))} - {first}):
        return True
    if not later:
        return pieces(address) == names
    whole = first + later[-1]
    if len(whole) > 8 and handle[0] == whole[0] and SequenceMatcher(None, whole, handle).ratio() > 0.88:
        return True  # a slip, or another spelling
    return loosely and any(len(name) > 2 and name in pieces(address) for name in (first, later[-1]))


def _joins(handle: str, first: str, last: str) -> bool:
    if handle.startswith(last + first) or handle in (first + last[:1], last + first[:1]):
        return True
    if handle.startswith(first[:3]) and last in handle[len(first[:3]) :]:
        return True
    return handle[0] == first[0] and last in (handle[1:], handle[2:])


def pieces(text: str) -> list[str]:
    """Its runs of letters, as an address would have them."""
    simple = text.lower().replace("'", "") if text.isascii() else plain(text).translate(_UNACCENTED)
    return re.findall("[a-z]+", simple)


def parts_of(name: str) -> list[str]:
    """Given names and then the surname, without titles, initials or letters after it."""
    before, _, after = name.partition(",")
    is_inverted = len([word for word in before.split() if word.lower() not in PARTICLES]) == 1
    words = re.findall(WORD, f"{after} {before}" if is_inverted else before)
    return [word for word in words if word[1:] and word.casefold() not in word_lists()["titles"]]


def plain(text: str) -> str:
    return re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text)).casefold()
