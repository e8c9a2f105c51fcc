"""Numbers and words as people and spreadsheets spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from tritbm.text import some

_NUMBER_WITH_MARK = {
    mark: re.compile(
        rf"(?ia)[-+]?((([1-9]\d?\d?([ '’{other}]\d\d\d)+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|inf|infinity)"
    )
    for mark, other in [(".", ","), (",", ".")]
}
_UNIT = r"°.?|rpm|ppm|psi|dB|min|[CFK]|[GMkhcmµμun]?([mgshlLAVWNT]|Pa|Hz|Wh|bar|rad)[²³23]?(/\S+)?"
_AMOUNT = re.compile(rf"(?a)[-+(]?[$€£¥]? ?\d[\d.,' ]*[$€£¥%]?[-)]?|-?\d+([.,]\d+ ?| )({_UNIT})")
_MISSING = re.compile(
    r"(?i)|#?n/?a|<na>|[-+]?nan(\(\w*\))?|nat|null|none|missing|[-–—.?]|--|#[a-z/0]+[!?]"
)
_FLAG = re.compile("(?i)yes|no|true|false|on|off")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = re.compile(
    r"(?i)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"
    rf"|(\w+,? )?(\d\d?[- ]{_MONTH}[- ]\d+|{_MONTH} \d\d?,? \d[\d:]{{3,}})|(19|20)\d\d-[01]\d"
    r"|(\d\d\.){2}\d\d|\d{8}[T_ ]\d{4,6}Z?|(\d+ days?,? )?\d+:\d\d(:\d\d)?([.,]\d+)?)([T_ ,].*)?"
)
_WHOLE_AS_FLOAT = re.compile(r"-?\d{1,15}(\.0+|,00?)|-?\d(\.\d+)?[eE]\+\d\d", re.A)
_SHORT_WORDS = ("ok", "no", "on", "up")


def as_text(cell: object, mark: str | None) -> str:
    """A cell of any type as a table with the decimal `mark` would spell it."""
    text = str(cell).strip()
    return text.replace(".", ",") if mark == "," and isinstance(cell, float) else text


@lru_cache(1 << 12)
def tidy(text: str) -> str:
    """Removes differences that nobody can see: kinds of space, and the spelling of accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


@lru_cache(1 << 12)
def readings(text: str) -> dict[str, float]:
    """A text's value under each decimal mark: none unless it is a number, and two for `1,234`."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    return {
        mark: float(re.sub(rf"[^-+\w{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER_WITH_MARK.items()
        if pattern.fullmatch(text)
    }


@lru_cache(1 << 12)
def kind_of(text: str) -> str:
    """An amount such as `12%` counts as a number, so that it is an error and not a category."""
    for kind, pattern in (("missing", _MISSING), ("flag", _FLAG), ("time", _TIME)):
        if pattern.fullmatch(text):
            return kind
    is_amount = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text))
    return "number" if readings(text) or is_amount else "word"


def is_unit(text: str) -> bool:
    return re.fullmatch(rf"[(\[].*[)\]]|%|{_UNIT}", unicodedata.normalize("NFKC", text)) is not None


def usual_kind(texts: Iterable[str]) -> str:
    """The commonest kind among a column's first 100 values."""
    kinds = (kind for kind in map(kind_of, texts) if kind != "missing")
    counts = Counter(islice(kinds, 100))
    return max(("number", "time", "word", "flag"), key=counts.__getitem__)


def decimal_mark(texts: Iterable[str], delimiter: str) -> str:
    """The mark that a table's own numbers show, as `0,5` does and `1,234` does not. Else "?"."""
    texts = set(texts)
    if delimiter != ";" and "," not in "".join(texts):
        return "."
    numbers = {text for text in texts if ("." in text or "," in text) and readings(text)}
    shown = {mark for text in numbers if len(readings(text)) == 1 for mark in readings(text)}
    used = {mark for text in numbers for mark in ".," if mark in text}
    if len(shown) == 1:
        return shown.pop()
    if delimiter == ";":
        return "," if used == {","} else "?"
    return "?" if "," in used else "."


def as_word(text: str) -> str:
    """A cell as a category or a label. `3.0` and `3.000e+00` are `3`, as programs save it so."""
    word = tidy(text)
    if _WHOLE_AS_FLOAT.fullmatch(word) and (value := float(word.replace(",", "."))).is_integer():
        return str(int(value))
    return word


def word_key(word: str) -> str:
    """Equal for `Red`, `RED` and `red.`, and for `ok` and `OK`, but not for `Co` and `CO`."""
    plain = unicodedata.normalize("NFKC", word)
    plain = plain.removesuffix(".") if len(plain) > 2 else plain
    usual_case = plain in (plain.lower(), plain.upper(), plain.title(), plain.capitalize())
    if len(plain) == 2 and plain.casefold() not in _SHORT_WORDS:
        usual_case = (plain.islower() or plain.isupper()) and plain[0] != plain[1]
    return plain.casefold() if usual_case and len(plain) > 1 else plain


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Maps each word to the most frequent of those with its key."""
    usual: dict[str, str] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], len(word), word.swapcase())):
        usual.setdefault(word_key(word), word)
    return {word: usual[word_key(word)] for word in counts}


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(names: Iterable[str], most: int = 8) -> str:
    return some(map(quoted, names), most)
