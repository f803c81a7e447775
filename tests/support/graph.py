"""Fill a graph from dated letters, and read its facts briefly."""

_LETTERS = """
def acquire(self, run):
    for day, text in {letters!r}.items():
        yield Raw(day, text)
def normalize(self, raw):
    return Document(raw.body, occurred_at=raw.id + "T00:00:00Z", project="rocket", metadata={{"day": raw.id}})
"""


def mine_letters(home, letters):
    """Mine texts by their dates, such as `2026-01-10`, and extract from them. Returns a castle."""
    home.add_source(_LETTERS.format(letters=letters))
    home.mine("tested")
    castle = home.castle
    castle.extract()
    return castle


def states(facts):
    return {fact.statement: fact.lifecycle.state for fact in facts}


def days(fact):
    """Return a fact's object, with the days on which it began and ended."""
    return fact.object.name, str(fact.valid_from.date()), fact.valid_to and str(fact.valid_to.date())
