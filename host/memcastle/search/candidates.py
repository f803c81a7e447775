"""Gather the drawers that may be hits, and the evidence for each. A *pool* is how many a backend is asked for."""

import re
from collections import Counter
from collections.abc import Iterable

from memcastle.embedding.queries import QueryVector
from memcastle.model import limits
from memcastle.model.drawers import Drawer, thread_of
from memcastle.model.folding import folded_words
from memcastle.model.frozen import replace
from memcastle.model.queries import Filter, Match, Phrase, unique_by
from memcastle.model.times import Micros
from memcastle.model.weights import rarities
from memcastle.palace.backend import Backend
from memcastle.palace.optional import TERMS, obeyed_filters
from memcastle.search.authority import Authority
from memcastle.search.definitions import WORDS_BEFORE_A_NAME
from memcastle.search.fusion import Candidate
from memcastle.search.hints import Hints
from memcastle.search.lexical import Scorer
from memcastle.search.lifts import Lifts, is_in_issue
from memcastle.search.lookup import LookedUp
from memcastle.search.spread import HITS_PER_THREAD, places_filled

_MIN_LEXICAL_POOL = 40
_MIN_EXACT_POOL = 200  # For a query with identifiers or quotes, which the index cannot match exactly.
_MAX_EXACT_POOL = limits.SEARCH_DEPTH
_MAX_SPREAD_POOL = 1_000  # How far to look for other threads, behind one that has all the best matches.
_POOL_GROWTH = 5
_MIN_SEMANTIC_POOL = 20
_HINT_POOL = 20
_MAX_PREFERRED_POOLS = 6  # Each costs a search of the index.
_NEWEST_POOL = 200
_MAX_WORDS_OF_A_NAME = 3

_WEAK_LEXICAL_SCORE = 0.7  # If no drawer reaches this, related words are searched for too.
_MAX_WORDS_TO_RELATE = 12
_RELATED_PER_WORD = 4
_FEW_DRAWERS = 50
_MAX_SOFT_MATCHES = 400  # Of the best by words. A deep page of hits would otherwise take seconds.


class Gatherer:
    """Finds the candidates of one search."""

    def __init__(
        self,
        palace: Backend,
        looked_up: LookedUp,
        hints: Hints,
        where: Filter,
        meaning: QueryVector | None,
        preferred_project: str | None = None,
        authority: Authority | None = None,
    ) -> None:
        self.authority = authority
        self.preferred_project = preferred_project
        self._palace = palace
        self._query = looked_up.query
        self._hints = hints
        self._where = where
        self._meaning = meaning
        self._has_matches = any(looked_up.counts)
        self.scorer = Scorer(looked_up.query, looked_up.counts, looked_up.total)
        self._lifts = Lifts(hints, self.scorer)
        self._subject = [term for term in self._query.terms if hints.is_subject(term)]
        self._match = self._query.match
        weighted_terms = zip(self._query.terms, self.scorer.weights, strict=True)
        self._weights = [weight for term, weight in weighted_terms for _ in term.lookups]
        self.gave_up_on_exact_form = False
        """Whether a phrase or an identifier may lie beyond the largest pool."""

    def candidates(self, limit: int, ranking: str) -> list[Candidate]:
        """Return the candidates for `limit` hits, in no order."""
        # Even a search by meaning alone must have the quoted phrases.
        drawers = self._by_words(limit) if ranking != "semantic" or self._match.required else []
        if ranking != "semantic":
            drawers += self._by_hints() + self._in_preferred_project()
        if ranking == "static" and self._wants_related_words(drawers):
            drawers += self._by_related_words(limit)
        # What is near an identifier in meaning has nothing to do with it.
        if ranking == "semantic" or not self._query.is_only_identifiers:
            drawers += self._by_vectors(limit, {drawer.id for drawer in drawers})
        drawers += self._from_preferred_sources(drawers, ranking)
        drawers = unique_by(drawers, lambda drawer: drawer.id)

        scores = self.scorer.scores(drawers)
        candidates = [Candidate(drawer, scores[drawer.id]) for drawer in drawers if drawer.id in scores]
        self._add_closeness(candidates)
        if ranking != "semantic":
            for candidate in candidates:
                candidate.lift = self._lifts.of(candidate.drawer)
                candidate.defined_names = self._lifts.defined_names(candidate.drawer)
        if ranking in ("static", "hybrid"):
            self._add_soft_matches(candidates)
        return candidates

    def leave_out_before(self, moment: Micros) -> bool:
        """From now on, gather only what happened since a moment. Return whether that narrows the search."""
        since = self._where.happened_since
        if "happened_since" not in obeyed_filters(self._palace) or (since is not None and moment <= since):
            return False
        self._where = replace(self._where, happened_since=moment)
        return True

    def _by_words(self, limit: int) -> list[Drawer]:
        """Return the index's best matches, with those that have the exact forms, and enough from other threads."""
        if not self._has_matches:
            return []
        min_pool = _MIN_EXACT_POOL if self._query.exact or self._match.required else _MIN_LEXICAL_POOL
        pool = max(2 * limit, min_pool)
        drawers = self._search(self._where, pool)
        if len(drawers) < pool:
            return drawers
        if self.scorer.lacks_exact_forms(drawers, limit):
            return drawers + self._with_exact_forms(pool, limit)
        return drawers + self._from_other_threads(drawers, limit) + self._definitions()

    def _definitions(self) -> list[Drawer]:
        """Take a short query for a name in code, and return what may define it. Its calls can fill any pool."""
        if not 0 < len(self._subject) <= _MAX_WORDS_OF_A_NAME or self._match.required:
            return []
        words = [term.forms[0].words for term in self._subject]
        spellings = list(dict.fromkeys([" ".join(words), "".join(words).replace(" ", "")]))
        # Each keyword costs a pass over the places of the name's words, which few queries' words are worth.
        names = [spelling for spelling in spellings if self._is_found(Phrase(spelling))]
        if not names:
            return []
        phrases = tuple(Phrase(f"{keyword} {name}") for keyword in WORDS_BEFORE_A_NAME for name in names)
        return self._palace.words.search(Match((), phrases), [1.0] * len(phrases), self._where, _HINT_POOL)

    def _is_found(self, phrase: Phrase) -> bool:
        """Return whether a drawer that passes the filter may have a phrase. Counting it would read the whole palace."""
        if " " not in phrase.words:
            terms = TERMS.find(self._palace)
            return terms is None or bool(terms.present([phrase]))
        return bool(self._palace.words.search(Match((), (phrase,)), [1.0], self._where, 1))

    def _with_exact_forms(self, pool: int, limit: int) -> list[Drawer]:
        """Return matches that have what was typed, behind any number of others with the same stems."""
        terms = TERMS.find(self._palace)
        drawers: list[Drawer] = []
        if terms:
            texts = self._verbatim()
            drawers = terms.search_verbatim(self._match, self._weights, texts, self._where, pool)
            # Only for plain letters does the database compare as the scorer does.
            is_plain = all(text.isascii() for text in texts)
            if (is_plain and len(drawers) < pool) or not self.scorer.lacks_exact_forms(drawers, limit):
                return drawers
        further: list[Drawer] = []
        while pool < _MAX_EXACT_POOL:
            pool = min(_POOL_GROWTH * pool, _MAX_EXACT_POOL)
            further = self._search(self._where, pool)
            if len(further) < pool or not self.scorer.lacks_exact_forms(further, limit):
                return drawers + further
        self.gave_up_on_exact_form = True
        return drawers + further

    def _verbatim(self) -> list[str]:
        """Return pieces of text, each of which a drawer must have if it has the query's exact forms."""
        quoted = [term.typed for term in self._query.terms if term.is_required]
        if quoted:
            return [word for text in quoted for word in re.findall(r"[^\W_]+", text)]
        return [self._query.exact[0] if self._query.exact else self._query.terms[0].typed]

    def _from_other_threads(self, drawers: list[Drawer], limit: int) -> list[Drawer]:
        """Return further matches, if a few threads have filled the pool. Those threads get no more."""
        pool = len(drawers)
        taken = Counter(map(thread_of, drawers))
        others: list[Drawer] = []
        while places_filled([*drawers, *others]) < limit and pool < _MAX_SPREAD_POOL:
            seen = pool
            pool = min(_POOL_GROWTH * pool, _MAX_SPREAD_POOL)
            found = self._search(self._where, pool)
            for drawer in found[seen:]:
                taken[thread_of(drawer)] += 1
                if taken[thread_of(drawer)] <= HITS_PER_THREAD and len(others) < len(drawers):
                    others.append(drawer)
            if len(found) < pool:
                break
        return others

    def _by_hints(self) -> list[Drawer]:
        """Return drawers of the issue and of the period that the question names, which its words may not reach."""
        drawers = []
        issue = self._hints.issue
        if issue:
            numbered = replace(self._where, metadata=(*self._where.metadata, ("number", str(issue.number))))
            found = [*self._search(numbered, _HINT_POOL), *self._palace.drawers.newest(numbered, _NEWEST_POOL)]
            drawers += [drawer for drawer in found if is_in_issue(drawer, issue)]
        within = self._within_period()
        if within:
            drawers += self._search(within, _MIN_LEXICAL_POOL) or self._palace.drawers.newest(within, _HINT_POOL)
            if not self._subject:
                drawers += self._latest_of_each_thread(within)
                drawers += self._latest_of_each_thread(replace(within, source_kind=within.source_kind or "transcript"))
        return drawers

    def _in_preferred_project(self) -> list[Drawer]:
        """Return the preferred project's best matches, since those of larger projects can fill any pool."""
        if not self.preferred_project or self._where.project:
            return []
        return self._search(replace(self._where, project=self.preferred_project), _HINT_POOL)

    def _from_preferred_sources(self, pool: list[Drawer], ranking: str) -> list[Drawer]:
        """Return the best matches of preferred sources, since equal ones of others may have filled the pool."""
        smallest_full_pool = _MIN_SEMANTIC_POOL if ranking == "semantic" else _MIN_LEXICAL_POOL
        if self.authority is None or len(pool) < smallest_full_pool:
            return []
        drawers: list[Drawer] = []
        for where in self.authority.filters_above(self._palace, pool)[:_MAX_PREFERRED_POOLS]:
            if ranking == "semantic" and self._meaning:
                drawers += self._palace.drawers.many(self._palace.vectors.nearest(*self._meaning, where, _HINT_POOL))
            else:
                drawers += self._search(where, _HINT_POOL)
        return drawers

    def _latest_of_each_thread(self, where: Filter) -> list[Drawer]:
        return unique_by(self._palace.drawers.newest(where, _NEWEST_POOL), thread_of)[:_HINT_POOL]

    def _within_period(self) -> Filter | None:
        """Return the search's filter narrowed to the hinted period, if there is one and the backend can."""
        period = self._hints.period
        if period is None or "happened_since" not in obeyed_filters(self._palace):
            return None
        since = max(period.start, self._where.happened_since or period.start)
        before = min(period.end, self._where.happened_before or period.end)
        return replace(self._where, happened_since=since, happened_before=before)

    def _wants_related_words(self, drawers: list[Drawer]) -> bool:
        """Return whether the query is one of plain words, which no drawer has well enough."""
        query = self._query
        if query.exact or query.is_only_identifiers or self._match.required or len(query.terms) > _MAX_WORDS_TO_RELATE:
            return False
        return max(self.scorer.scores(drawers).values(), default=0) < _WEAK_LEXICAL_SCORE

    def _by_related_words(self, limit: int) -> list[Drawer]:
        """Return the drawers that have other words for the query's or, if the filter leaves only a few, all of them."""
        few = self._palace.drawers.newest(self._where, _FEW_DRAWERS + 1)
        if len(few) <= _FEW_DRAWERS:
            return few
        from memcastle.search.soft_match import related_words  # It loads numpy.

        subject = [term.typed for term in self._subject]
        weights: dict[Phrase, float] = {}
        for words in related_words(folded_words(" ".join(subject))):
            phrases = [Phrase(word) for word in words]
            counts, total = self._palace.words.count(phrases)
            rated = zip(phrases, rarities(counts, total), counts, strict=True)
            weights.update([(phrase, rarity) for phrase, rarity, count in rated if count][:_RELATED_PER_WORD])
        if not weights:
            return []
        match = Match((), (*self._match.optional, *weights))
        pool = max(limit, _MIN_LEXICAL_POOL)
        return self._palace.words.search(match, [*self._weights, *weights.values()], self._where, pool)

    def _by_vectors(self, limit: int, found_ids: set[str]) -> list[Drawer]:
        if not self._meaning:
            return []
        nearest_ids = self._palace.vectors.nearest(*self._meaning, self._where, max(limit, _MIN_SEMANTIC_POOL))
        return self._palace.drawers.many([drawer_id for drawer_id in nearest_ids if drawer_id not in found_ids])

    def _add_closeness(self, candidates: list[Candidate]) -> None:
        if self._meaning:
            closeness = self._palace.vectors.closeness(*self._meaning, [each.drawer.id for each in candidates])
            for candidate in candidates:
                candidate.passages = closeness.get(candidate.drawer.id, ())

    def _add_soft_matches(self, candidates: Iterable[Candidate]) -> None:
        best = sorted(candidates, key=lambda candidate: -candidate.lexical - candidate.lift)[:_MAX_SOFT_MATCHES]
        if not best or not self._query.terms:
            return
        from memcastle.search.soft_match import soft_matches  # It loads numpy.

        for candidate, match in zip(best, soft_matches(self.scorer, [each.drawer for each in best]), strict=True):
            candidate.static, candidate.nearest_words, candidate.is_related = match

    def _search(self, where: Filter, pool: int) -> list[Drawer]:
        return self._palace.words.search(self._match, self._weights, where, pool) if self._has_matches else []
