"""Tell text from binary data, and find its encoding."""

import codecs
import re

from memcastle.model.contract import Refusal

SNIFF_BYTES = 64 * 1024

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"GIF87a", b"GIF89a")
# The control characters that text does not use: all but BEL to CR, Ctrl-Z and ESC.
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
# A file is binary if it has more than one of them in this many bytes.
_BYTES_PER_CONTROL = 20
_BYTES_PER_CONTROL_WITH_NUL = 1000
# In an alphabet, every other byte of UTF-16 is one of them.
_WIDE_BYTES_PER_CONTROL = 4
_WIDE_SAMPLE_BYTES = 2048
_ALL_CONTROLS = bytes(range(32)).translate(None, b"\t\n\r")

# What chardet chooses among. With all that it knows, rare code pages win on short texts.
_WIDE_ENCODINGS = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_LATIN_ENCODINGS = ["cp1252", "cp1250", "cp1254"]
_EAST_ASIAN_ENCODINGS = ["cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"]
_OTHER_ALPHABETS = ["cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"]
_WORD_OUTSIDE_ASCII = re.compile(rb"[\x80-\xff]{3}")
# Windows-1252 is by far the commonest, so it wins a near tie.
_WEIGHTS = {"cp1252": 1.25}


def decode(data: bytes) -> tuple[str, str]:
    """Return the text of a whole file and the name of its encoding, or raise a `Refusal` if it is binary."""
    encoding, mark_length = sniff(data, whole=True)
    return data[mark_length:].decode(encoding, errors="replace"), encoding


def sniff(data: bytes, *, whole: bool) -> tuple[str, int]:
    """Return a file's encoding and the length of its byte order mark, or raise a `Refusal` if it is binary.

    `data` is the file if `whole`, and otherwise its start.
    """
    for mark, marked_encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return marked_encoding, len(mark)
    head = data[:SNIFF_BYTES]
    if head.startswith(_BINARY_STARTS):
        encoding = None
    elif _has_many_controls(head):
        encoding = _wide_encoding(head)
    elif _is_utf8(data, whole):
        encoding = "utf-8"
    else:
        sample = _lines_outside_ascii(data)
        encoding = _detect(sample, _legacy_candidates(sample))
    if encoding is None:
        raise Refusal("not-text", "it is not text")
    return encoding, 0


def _has_many_controls(head: bytes) -> bool:
    """Return whether these bytes can only be binary data, UTF-16 or UTF-32."""
    # A stray NUL, as a crash leaves in a log, does not make a long text binary.
    bytes_per_control = _BYTES_PER_CONTROL_WITH_NUL if b"\0" in head else _BYTES_PER_CONTROL
    return _count_controls(head) * bytes_per_control > len(head)


def _count_controls(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))


def _wide_encoding(head: bytes) -> str | None:
    """Return which UTF-16 or UTF-32 this is, or `None`. A table of small numbers has the same pattern of NULs."""
    if _count_controls(head) * _WIDE_BYTES_PER_CONTROL < len(head):
        return None  # chardet would read a short text with a stray NUL as Chinese.
    encoding = _detect(head, _WIDE_ENCODINGS)
    if encoding is None:
        return None
    text = head[:_WIDE_SAMPLE_BYTES].decode(encoding, errors="ignore")
    words = text.split()  # Line ends and tabs do not count as printable.
    return encoding if words and all(word.isprintable() for word in words) else None


def _is_utf8(data: bytes, whole: bool) -> bool:
    """Return whether `data` is UTF-8. A few damaged bytes do not outweigh its good sequences.

    This is not left to chardet, which reads all of a file as a legacy encoding if one byte is damaged.
    """
    if data.isascii():
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data, whole)
    if "\ufffd" not in text:
        return True
    # Replacement characters that the file itself holds are no damage.
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    if not damaged:
        return True
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    good = non_ascii - damaged
    return good >= 2 * damaged - 1


def _lines_outside_ascii(data: bytes) -> bytes:
    """Return the lines that tell legacy encodings apart. Among much ASCII, such as code, they would be drowned."""
    lines = [line for line in data.split(b"\n") if not line.isascii()]
    # chardet would take colour codes, or a first word such as "BMW", for signs of a binary file.
    return b"\n".join([b"", *lines])[:SNIFF_BYTES].translate(None, _ALL_CONTROLS)


def _legacy_candidates(sample: bytes) -> list[str]:
    """Return the encodings to choose among. Another alphabet needs a whole word, or French "à" passes for Russian."""
    candidates = _LATIN_ENCODINGS + _EAST_ASIAN_ENCODINGS
    if _WORD_OUTSIDE_ASCII.search(sample):
        candidates += _OTHER_ALPHABETS
    return candidates


def _detect(sample: bytes, candidates: list[str]) -> str | None:
    """Return the candidate that chardet finds likeliest, or `None` if it finds the sample to be binary."""
    import chardet  # It is slow to import, and UTF-8 does without it.

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, no_match_encoding=candidates[0], compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _WEIGHTS.get(guess["encoding"] or "", 1))
    return best["encoding"]
