"""Everyday questions about a small, made-up history must not be answered worse than they are today.

This is the short form of the `questions` benchmark, whose scoring it uses. The questions are model-labelled.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from support import transcripts
from support.transcripts import Claude, Codex

sys.path.append(str(Path(__file__).parents[2]))  # The benchmarks are not installed.

from benchmarks.questions import NO_ANSWER, Question, parse_questions, score

# Of the 40 questions that have an answer, how many must have it first, and in the top five. Raise these as search
# gets better.
FIRST_FLOOR = 36
TOP_FIVE_FLOOR = 38

# Written like the benchmark's questions. A note has the address of its folder, `rocket`.
QUESTIONS = """
[why]
"why did we drop the timer" = { "timer.jsonl" = ["wall clock"] }
"why sqlite and not postgres" = { "storage.jsonl" = ["nobody to run a server"] }
"why do we retry only three times" = { "rocket/uplink.py" = ["ground station bans"] }
"why is numpy pinned" = { "issues/3" = ["changed the rounding"] }
"why no deploys on friday" = { "rocket" = ["Friday"] }

[paraphrase]
"program gets slower and eats RAM overnight" = { "leak.jsonl" = ["Memory grows", "unbounded"] }
"users are signed out too early" = { "issues/2" = [] }
"night colours for the web page" = { "pull/4" = [] }
"who do I phone about a broken sensor" = { "rocket" = ["Marta"] }
"how heavy can the cargo be" = { "docs/limits.md" = [] }

[error]
"sqlite3.OperationalError: database is locked" = { "locked.jsonl" = ["database is locked", "busy timeout"] }
"KeyError: 'altitude_m'" = { "parser.jsonl" = ["KeyError"] }
"port already in use when starting the dashboard" = { "release.jsonl" = ["Errno 98"] }
"ssl certificate verify failed" = { "issues/5" = [] }
"ModuleNotFoundError: No module named 'yaml'" = { "docker.jsonl" = ["ModuleNotFoundError"] }

[file]
"which conversation edited countdown.py" = { "timer.jsonl" = ["countdown.py"] }
"where is class FuelGauge defined" = { "rocket/fuel.py" = ["class FuelGauge"] }
"uplink.py" = { "rocket/uplink.py" = [] }
"when did we change the Dockerfile" = { "docker.jsonl" = ["Dockerfile"] }
"definition of parse_telemetry_frame" = { "rocket/telemetry.py" = ["def parse_telemetry_frame"] }

[command]
"the command that published the package" = { "release.jsonl" = ["twine upload"] }
"docker build" = { "docker.jsonl" = ["docker build"] }
"how did we profile memory" = { "leak.jsonl" = ["memray"] }
"how do I run the simulator" = { "README.md" = ["rocket.simulate"] }

[misspelling]
"parachutte deploys early" = { "issues/1" = [] }
"monotnic" = { "timer.jsonl" = ["monotonic"], "rocket/countdown.py" = ["monotonic"] }
"sertificate" = { "issues/5" = [] }
"dashbord dark theme" = { "pull/4" = [] }

["part of a name"]
"burn rate" = { "rocket/fuel.py" = ["def estimateBurnRate"] }
"backoff policy" = { "rocket/uplink.py" = ["class ExponentialBackoffPolicy"] }
"AltitudeCh" = { "web/chart.js" = ["AltitudeChart"] }
"frame cache" = { "leak.jsonl" = ["RecentFrameCache"] }

[time]
"what did we release in May 2026" = { "release.jsonl" = [] }
"what did we release in February 2026" = { "first-release.jsonl" = [] }
"what did we do about the database in April 2026" = { "locked.jsonl" = [] }
"what did we work on on 12 March 2026" = { "timer.jsonl" = [] }

["issue number"]
"issue 3" = { "issues/3" = [] }
"rocket#2" = { "issues/2" = [] }
"acme/rocket#5" = { "issues/5" = [] }
"PR 4" = { "pull/4" = [] }

["no answer"]
"kubernetes ingress annotations" = {}
"why did we leave the payment provider" = {}
"issue 977" = {}
"""

CODE = {
    "README.md": """# Rocket

Flight software for a model rocket: a countdown, telemetry, and a dashboard.

Try a flight without hardware with `python -m rocket.simulate --wind 5`. Run the tests with `pytest`.
""",
    "docs/limits.md": "# Limits\n\nThe payload may weigh at most 450 grams. We do not launch in wind above 8 m/s.\n",
    "docs/database.md": "# The database\n\nFlights are kept in one SQLite database. Each release may add a table.\n",
    "rocket/countdown.py": '''import time


def count_down(seconds, announce):
    """Announce each second until ignition."""
    ignition = time.monotonic() + seconds
    while (left := ignition - time.monotonic()) > 0:
        announce(round(left))
        time.sleep(min(1, left))
''',
    "rocket/fuel.py": '''class FuelGauge:
    """Reads the load cell under the tank."""

    def __init__(self, cell):
        self.cell = cell
        self.readings = []

    def estimateBurnRate(self, seconds):
        return (self.readings[0] - self.readings[-1]) / seconds
''',
    "rocket/telemetry.py": '''import struct


def parse_telemetry_frame(data):
    """Unpack the 12 bytes that the radio sends."""
    altitude, speed, pressure = struct.unpack("<fff", data)
    return {"altitude": altitude, "speed": speed, "pressure": pressure}
''',
    "rocket/uplink.py": """class ExponentialBackoffPolicy:
    # The ground station bans a sender after a fourth attempt within a minute, so we retry three times.
    attempts = 3

    def delay(self, attempt):
        return 2**attempt
""",
    "rocket/simulate.py": """from rocket import uplink
from rocket.fuel import FuelGauge
from rocket.telemetry import parse_telemetry_frame


def fly(radio, cells):
    main, reserve = FuelGauge(cells[0]), FuelGauge(cells[1])
    policy = uplink.ExponentialBackoffPolicy()
    first = parse_telemetry_frame(radio.read(policy))
    last = parse_telemetry_frame(radio.read(policy))
    return first, last, main, reserve
""",
    "tests/test_fuel.py": """from rocket.fuel import FuelGauge


class TestFuelGauge:
    def test_a_new_gauge_has_no_readings(self):
        assert FuelGauge(None).readings == []
""",
    "web/chart.js": "export function drawAltitudeChart(canvas, frames) {\n  frames.forEach(canvas.plot);\n}\n",
}

NOTES = [
    "No deploys on Friday: the club launches on Saturday morning, and nobody is around to roll back.",
    "If the altimeter fails, call Marta at the supplier. It is under warranty until 2027.",
    "Buy 3 igniters, 2 batteries and a kitchen timer before the next launch.",
    "The release checklist is on the workshop door.",
]


def on(day, transcript):
    """Return the text of a transcript, moved to another day."""
    return str(transcript).replace("2026-03-01T", f"{day}T")


def claude_sessions():
    timer = Claude("timer")
    timer.user("The countdown sometimes skips a second. Can you look?")
    timer.call("Read", file_path="/work/rocket/rocket/countdown.py")
    timer.assistant("threading.Timer follows the wall clock, which jumps when GPS sets it. I would remove the timer.")
    timer.user("ok, implement")
    timer.call("Edit", file_path="/work/rocket/rocket/countdown.py")
    timer.call("Bash", command="pytest tests/test_countdown.py")
    timer.assistant("It is now a loop over a monotonic deadline, and the tests pass.")

    storage = Claude("storage")
    storage.user("Should the flight log go into Postgres?")
    storage.assistant("I would take SQLite. The launch site has no network, and nobody to run a server.")
    storage.user("Fine. Create the database, with a table for flights.")
    storage.call("Write", file_path="/work/rocket/rocket/store.py")
    storage.assistant("The database is created at the first start. An error while writing rolls the flight back.")

    locked = Claude("locked")
    locked.user("The recorder dies whenever the dashboard is open.")
    failure = "Exit code 1\nsqlite3.OperationalError: database is locked"
    locked.call("Bash", failure, is_error=True, command="python -m rocket.record")
    locked.call("Edit", file_path="/work/rocket/rocket/store.py")
    locked.assistant("Readers blocked the writer. I turned on WAL and set a busy timeout of five seconds.")

    leak = Claude("leak")
    leak.user("Memory grows to 4 GB if the recorder is left running until morning.")
    leak.call("Bash", command="memray run -m rocket.record")
    leak.call("Read", file_path="/work/rocket/rocket/uplink.py")
    leak.assistant("RecentFrameCache was unbounded. It now keeps the last thousand entries.")
    leak.user("Thanks. Does the fuel gauge have the same issue?")
    leak.assistant("No. A FuelGauge lives for one flight only.")

    return {
        "timer.jsonl": on("2026-03-12", timer),
        "storage.jsonl": on("2026-01-20", storage),
        "locked.jsonl": on("2026-04-08", locked),
        "leak.jsonl": on("2026-06-02", leak),
    }


def codex_sessions():
    def failed(message):
        return f"Exit code: 1\nOutput:\n{message}"

    def patch(path):
        return f"*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch"

    parser = Codex("parser")
    parser.user("Replay the last flight and tell me how high it went.")
    parser.call("exec_command", failed("KeyError: 'altitude_m'"), cmd="python -m rocket.replay last")
    parser.assistant("The replay expects the old field name. parse_telemetry_frame calls it altitude now.")
    parser.call("apply_patch", input=patch("rocket/replay.py"))
    parser.assistant("Fixed. The flight peaked at 312 metres.")

    docker = Codex("docker")
    docker.user("Get the ground software running in a container.")
    docker.call("exec_command", cmd="docker build -t rocket .")
    docker.call("exec_command", failed("ModuleNotFoundError: No module named 'yaml'"), cmd="docker run rocket")
    docker.call("apply_patch", input=patch("Dockerfile"))
    docker.assistant("The image lacked PyYAML. It starts now.")

    first_release = Codex("first-release")
    first_release.user("Cut the first release.")
    first_release.call("exec_command", cmd="git tag v0.1.0")
    first_release.assistant("Release 0.1.0 is tagged. It has the countdown and the flight log, and no package yet.")

    release = Codex("release")
    release.user("Check the dashboard once more, then release 0.2.")
    in_use = failed("OSError: [Errno 98] Address already in use")
    release.call("exec_command", in_use, cmd="python -m rocket.dashboard")
    release.assistant("An old instance was still listening. It works after stopping that.")
    release.call("exec_command", cmd="twine upload dist/*")
    release.assistant("Version 0.2.0 is published.")

    return {
        "parser.jsonl": on("2026-03-25", parser),
        "docker.jsonl": on("2026-04-21", docker),
        "first-release.jsonl": on("2026-02-10", first_release),
        "release.jsonl": on("2026-05-15", release),
    }


def fill_repository(github):
    github.clock = datetime(2025, 12, 1, tzinfo=UTC)
    rocket = github.repository()
    parachute = rocket.issue("Parachute deploys before apogee", "On 2 of 5 flights it opened about 3 seconds early.")
    rocket.comment(parachute, "The pressure spikes at burnout. The same issue hit us on flight 4.")
    login = rocket.issue("Login expires after five minutes", "I must enter my password again during every countdown.")
    rocket.comment(login, "The cookie's lifetime was given in seconds instead of minutes.")
    numpy = rocket.issue("Upgrade numpy", "We are two versions behind.")
    rocket.comment(numpy, "It stays pinned: the new one changed the rounding, and our recorded trajectories differ.")
    dark = rocket.pull("Add a dark theme to the dashboard", "The white background is blinding at evening launches.")
    rocket.review_comment(dark, "The grid lines need more contrast.")
    weather = rocket.issue("Cannot fetch the weather", "It stops with `[SSL: CERTIFICATE_VERIFY_FAILED]`.")
    rocket.comment(weather, "The laptop's clock was a year behind, so the certificate was not yet valid.")
    rocket.issue("Document the error codes", "Users cannot tell what error 2 or error 5 of the rocket means.")


@pytest.fixture
def castle(home, github):
    """The palace with the whole history, and with the default settings for meaning."""
    del home.environ["MEMCASTLE_EMBEDDINGS_PROVIDER"]
    checkout = home.write(CODE, "rocket")
    home.mine(checkout)
    transcripts.mine(home, "claude", claude_sessions())
    transcripts.mine(home, "codex", codex_sessions())
    fill_repository(github)
    home.mine("github", "acme/rocket")
    castle = home.castle
    for note in NOTES:
        castle.note(note, folder=checkout)
    return castle


def test_everyday_questions_find_their_answers(castle):
    outcomes = score(castle, parse_questions(QUESTIONS))
    answerable = [outcome for outcome in outcomes if outcome.question.kind != NO_ANSWER]
    for places, floor in ((1, FIRST_FLOOR), (5, TOP_FIVE_FLOOR)):
        missed = [outcome for outcome in answerable if not outcome.is_within(places)]
        found = len(answerable) - len(missed)
        names = "\n".join(f"{miss.question.kind}: {miss.question.text} (rank {miss.rank})" for miss in missed)
        assert found >= floor, f"only {found} have the answer in the top {places}. These missed:\n{names}"


def test_a_label_that_matches_no_drawer_is_an_error_and_not_a_miss(home):
    home.mine(home.write({"fins.md": "Three fins are enough."}))
    (outcome,) = score(home.castle, [Question("why", "fins", {"fins.md": ["Three fins"]})])
    assert outcome.rank == 1
    for answers in ({"fins.md": ["Four fins"]}, {"ins.md": []}):
        with pytest.raises(ValueError, match="match no drawer"):
            score(home.castle, [Question("why", "fins", answers)])
