"""Make hits of ranked candidates."""

from memcastle.model.drawers import is_extracted
from memcastle.model.frozen import replace
from memcastle.model.queries import Filter, Hit
from memcastle.palace.backend import Backend
from memcastle.search.fusion import Candidate
from memcastle.search.snippets import Snippets

_STRONG_LEXICAL_SCORE = 0.5  # From this score on, a snippet shows the words, however near a passage is.
_COPIES_SHOWN = 5


def make_hit(palace: Backend, candidate: Candidate, snippets: Snippets, where: Filter, ranking: str) -> Hit:
    """Return a ranked candidate as a hit, with its signals, its snippet and its copies."""
    drawer = candidate.drawer
    evidence = {"lexical": candidate.lexical, "static": candidate.static, "hints": candidate.lift}
    signals = {name: round(value, 4) for name, value in evidence.items() if value and ranking != "semantic"}
    if candidate.passages:
        signals["semantic"] = round(candidate.cosine, 4)

    # The snippet shows whichever had more to do with it: its words, or its nearest passage.
    is_by_words = not candidate.passages or signals.get("lexical", -1) >= min(candidate.cosine, _STRONG_LEXICAL_SCORE)
    start = None if is_by_words else candidate.passages[0].start
    offset, snippet, highlights = snippets.of(drawer, start, candidate.nearest_words)

    # The drawer counts among its own copies.
    copies, total = palace.drawers.copies(drawer.content_hash, where, _COPIES_SHOWN + 1)
    others = [copy for copy in copies if copy.id != drawer.id][:_COPIES_SHOWN]
    hit = Hit(drawer, candidate.score, snippet, highlights, signals, others, max(total - 1, 0), offset=offset)
    if drawer.source.kind != "file" or is_extracted(drawer):
        return hit
    from memcastle.search.file_lines import excerpt_at, line_number  # It brings what decodes a file.

    excerpt = excerpt_at(drawer, offset, snippets)
    line = excerpt.line_numbers[excerpt.lines_before] if excerpt else line_number(drawer, offset)
    return replace(hit, line=line, excerpt=excerpt)
