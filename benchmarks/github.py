"""How many requests a mine of GitHub takes, against the local simulator."""

import random
from datetime import timedelta
from typing import Any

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


def close(repository: Repository, threads: list[dict[str, Any]]) -> int:
    """Close some threads, and return how many documents they have."""
    for thread in threads:
        repository.edit(thread, state="closed")
    return sum(1 + thread["comments"] for thread in threads)


def run(bench: Bench) -> None:
    github = GitHub()

    def new_home() -> dict[str, str]:
        home = bench.new_home(MEMCASTLE_ENDPOINTS_GITHUB=github.url)
        bench.memcastle(home, "source", "enable", "github")
        return home

    def mine(what: str, home: dict[str, str], arguments: str, documents: int, at_most: int | None = None) -> None:
        github.requests.clear()
        measured = bench.memcastle(home, "mine", "github", *arguments.split())
        assert measured.result["documents"] == documents, measured.result
        report(what, len(github.requests), "requests", at_most)
        report("  of which not answered with 304", sum(each.status != 304 for each in github.requests))
        report("  time, the simulator's included", measured.seconds, "s")
        report("  largest process", measured.peak_mb, "MB")

    home = new_home()
    big = github.repository("big/one")
    fill(big, 5_000, 15_000)
    mine("5,000 issues with 15,000 comments", home, "big/one", 20_001, at_most=260)
    mine("the same, unchanged", home, "big/one", 0, at_most=6)
    mine("the same, after 50 of them were closed", home, "big/one", close(big, big.issues[:50]), at_most=60)

    # A few cost one request for each issue and two for each pull request. Many cost one pass over all the comments.
    for revived, at_most in ((50, 70), (2_000, 200)):
        github.clock += timedelta(days=2)
        since = github.clock.date()
        documents = close(big, big.issues[-revived:])
        what = f"`since=` that selects {revived:,} older threads, whole: {documents:,} documents"
        mine(what, new_home(), f"big/one since={since}", documents, at_most)

    for number in range(50):
        fill(github.repository(f"many/repository-{number}"), 40, 120)
    mine("50 repositories, each 40 issues with 120 comments", home, "many", 50 * 161)
    mine("the same, unchanged", home, "many", 0)
    github.close()
