"""Tell text from binary data, and find its encoding."""

import codecs
import re

from memcastle.model.contract import Refusal

SNIFF_BYTES = 64 * 1024

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"GIF87a", b"GIF89a")
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r"]
_LEGACY += ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
# Without eth, thorn and y-acute, which are more often Turkish letters read wrongly.
_WESTERN = re.compile(r"[\x00-\x7f]|[À-ÏÑ-Üß-ïñ-üÿŒœŠšŽžŸ¡¿«»°§©®±µ·ªº£€™•…‘’“”„–—\xa0]")
_WESTERN_SHARE = 0.3


def decode(data: bytes) -> tuple[str, str]:
    """The text of a whole file, and the name of its encoding."""
    encoding, mark = sniff(data, whole=True)
    return data[mark:].decode(encoding, errors="replace"), encoding


def sniff(data: bytes, *, whole: bool) -> tuple[str, int]:
    """The encoding of a file that is, or starts with, `data`, and the length of its byte order mark."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, len(mark)
    head = data[:SNIFF_BYTES]
    if b"\0" in head and (wide := _unmarked_utf16(head)):
        return wide, 0
    controls = len(head) - len(head.translate(None, _CONTROLS))
    # A stray NUL, as a crash leaves in a log, does not make a long text binary.
    if head.startswith(_BINARY_STARTS) or controls * (1000 if b"\0" in head else 20) > len(head):
        raise Refusal("not-text", "it is not text")
    return ("utf-8" if _is_utf8(data, whole) else _legacy(data)), 0


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 < len(head) or min(even, odd) * 10 > max(even, odd):
        return None
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    sample = "".join(head[:2048].decode(encoding, errors="ignore").split())
    return encoding if sample and sample.isprintable() else None


def _is_utf8(data: bytes, whole: bool) -> bool:
    """A few damaged bytes do not outweigh many good sequences."""
    if data.isascii():
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data, whole)
    if not (damaged := text.count("\ufffd") - data.count("\ufffd".encode())):
        return True
    return len(text) - len(text.encode("ascii", "ignore")) - damaged >= 2 * damaged


def _legacy(data: bytes) -> str:
    lines = b"\n".join(line for line in data.split(b"\n") if not line.isascii())[:SNIFF_BYTES]
    if _is_western(lines):
        return "cp1252"
    from charset_normalizer import from_bytes  # slow to import, and rarely needed

    sample = lines if len(lines) < SNIFF_BYTES else lines.rpartition(b"\n")[0] or lines
    guess = from_bytes(sample, cp_isolation=_LEGACY).best()
    return guess.encoding if guess else "cp1252"


def _is_western(data: bytes) -> bool:
    """Statistics misjudge a short text with a few accents, and that is the commonest case."""
    runs = _HIGH_RUN.findall(data)
    if sum(map(len, runs)) > _WESTERN_SHARE * len(data) or any(len(run) > 3 for run in runs):
        return False
    return not _WESTERN.sub("", b"".join(runs).decode("cp1252", errors="replace"))
