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
_UTF16_SAMPLE_BYTES = 2048
_SINGLE_BYTE_ENCODINGS = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r"]
_MULTI_BYTE_ENCODINGS = ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+")
# Without eth, thorn and y-acute, which are more often Turkish letters read wrongly.
_WESTERN = re.compile(r"[\x00-\x7f]|[À-ÏÑ-Üß-ïñ-üÿŒœŠšŽžŸ¡¿«»°§©®±µ·ªº£€™•…‘’“”„–—\xa0]")
# Western text has at most this share of bytes outside ASCII, and at most this many in a row.
_WESTERN_SHARE = 0.3
_WESTERN_RUN_BYTES = 3


def decode(data: bytes) -> tuple[str, str]:
    """Return the text of a whole file and the name of its encoding, or raise a `Refusal` if it is binary."""
    encoding, mark_length = sniff(data, whole=True)
    return data[mark_length:].decode(encoding, errors="replace"), encoding


def sniff(data: bytes, *, whole: bool) -> tuple[str, int]:
    """Return a file's encoding and the length of its byte order mark, or raise a `Refusal` if it is binary.

    `data` is the file if `whole`, and otherwise its start.
    """
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding, len(mark)
    head = data[:SNIFF_BYTES]
    has_nul = b"\0" in head
    if has_nul:
        utf16 = _unmarked_utf16(head)
        if utf16:
            return utf16, 0
    controls = len(head) - len(head.translate(None, _CONTROLS))
    # A stray NUL, as a crash leaves in a log, does not make a long text binary.
    bytes_per_control = _BYTES_PER_CONTROL_WITH_NUL if has_nul else _BYTES_PER_CONTROL
    if head.startswith(_BINARY_STARTS) or controls * bytes_per_control > len(head):
        raise Refusal("not-text", "it is not text")
    if _is_utf8(data, whole):
        return "utf-8", 0
    return _guess_legacy_encoding(data), 0


def _unmarked_utf16(head: bytes) -> str | None:
    """Return which UTF-16 this is, judging by whether its NUL bytes fall at even or odd offsets, or `None`."""
    even = head[0::2].count(0)
    odd = head[1::2].count(0)
    # One side's NULs must make up a quarter of the bytes, and be ten times as many as the other side's.
    if max(even, odd) * 4 < len(head) or min(even, odd) * 10 > max(even, odd):
        return None
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    text = head[:_UTF16_SAMPLE_BYTES].decode(encoding, errors="ignore")
    sample = "".join(text.split())  # Line ends and tabs do not count as printable.
    return encoding if sample and sample.isprintable() else None


def _is_utf8(data: bytes, whole: bool) -> bool:
    """Return whether `data` is UTF-8. A few damaged bytes do not outweigh many good sequences."""
    if data.isascii():
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data, whole)
    # Replacement characters that the file itself holds are no damage.
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    if not damaged:
        return True
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    good = non_ascii - damaged
    return good >= 2 * damaged


def _guess_legacy_encoding(data: bytes) -> str:
    """Return the likeliest encoding of a text that is not Unicode, judging by its lines that are not ASCII."""
    sample = b"\n".join(line for line in data.split(b"\n") if not line.isascii())[:SNIFF_BYTES]
    if _is_western(sample):
        return "cp1252"
    from charset_normalizer import from_bytes  # It is slow to import, and rarely needed.

    if len(sample) >= SNIFF_BYTES:
        # The cut may have split a character, so the last line goes, unless it is the only one.
        sample = sample.rpartition(b"\n")[0] or sample
    guess = from_bytes(sample, cp_isolation=_SINGLE_BYTE_ENCODINGS + _MULTI_BYTE_ENCODINGS).best()
    return guess.encoding if guess else "cp1252"


def _is_western(data: bytes) -> bool:
    """Return whether `data` reads as Windows-1252 with a few accents.

    Statistics misjudge a short text of that kind, and it is the commonest case.
    """
    runs = _NON_ASCII_RUN.findall(data)
    if sum(map(len, runs)) > _WESTERN_SHARE * len(data) or any(len(run) > _WESTERN_RUN_BYTES for run in runs):
        return False
    characters = b"".join(runs).decode("cp1252", errors="replace")
    foreign = _WESTERN.sub("", characters)
    return not foreign
