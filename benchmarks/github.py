"""How many requests a mine of GitHub takes, against the local simulator."""

import random

from benchmarks.harness import Bench, report
from support.github import GitHub, Repository
from support.prose import words


def fill(repository: Repository, issues: int, comments: int) -> None:
    rng = random.Random(repository.id)
    threads = [
        (repository.pull if number % 4 == 0 else repository.issue)(words(rng, 6), words(rng, 120))
        for number in range(issues)
    ]
    for _ in range(comments):
        repository.comment(rng.choice(threads), words(rng, 60))


def run(bench: Bench) -> None:
    github = GitHub()
    home = bench.new_home(MEMCASTLE_ENDPOINTS_GITHUB=github.url)
    bench.memcastle(home, "source", "enable", "github")

    def mine(what: str, locator: str, documents: int, at_most: int | None = None) -> None:
        github.requests.clear()
        measured = bench.memcastle(home, "mine", "github", locator)
        assert measured.result["documents"] == documents, measured.result
        report(what, len(github.requests), "requests", at_most)
        report("  of which not answered with 304", sum(each.status != 304 for each in github.requests))
        report("  time, the simulator's included", measured.seconds, "s")
        report("  largest process", measured.peak_mb, "MB")

    fill(github.repository("big/one"), 5_000, 15_000)
    mine("5,000 issues with 15,000 comments", "big/one", 20_001, at_most=260)
    mine("the same, unchanged", "big/one", 0, at_most=6)
    for number in range(50):
        fill(github.repository(f"many/repository-{number}"), 40, 120)
    mine("50 repositories, each 40 issues with 120 comments", "many", 50 * 161)
    mine("the same, unchanged", "many", 0)
    github.close()
