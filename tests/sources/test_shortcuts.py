"""The SDK's shortcuts give what the plain way does."""

import json
import random
import re
from datetime import UTC, datetime

from memcastle.model.cleaning import Cleaner
from memcastle_sdk import conversations, files, tools
from memcastle_sdk.jsonstreams import Bad, Lines, records


def random_texts(parts, count=1000):
    rng = random.Random(1)
    return ["".join(rng.choices(parts, k=rng.randrange(10))) for _ in range(count)]


def test_records_are_the_lines_that_parse_as_objects_and_the_first_piece_is_read_once(monkeypatch):
    for text in random_texts(['{"a": "é"}', "{}", "[]", "{", "\n", "\n", "\r", " ", "\t", "\x0c", "\u2028"]):
        unread = [iter([files.Piece(text, len(text), True)])]
        monkeypatch.setattr(files, "read_pieces", lambda *_, unread=unread, **__: unread.pop())
        expected = []
        for number, line in enumerate(text.split("\n")):
            try:
                value = json.loads(line)
            except ValueError:
                value = None
            if line.strip():
                expected.append((number, value if isinstance(value, dict) else None))
        lines = Lines("/file")
        for _ in range(2):
            found = [(place.lines, None if isinstance(value, Bad) else value) for place, value in records(lines)]
            assert found == expected, text


def test_a_time_in_utc_is_cut_as_it_would_be_written():
    rng = random.Random(1)
    for _ in range(1000):
        clock = f"{rng.randrange(24):02}:{rng.randrange(62):02}:{rng.randrange(62):02}"
        ending = rng.choice(["Z", ".5Z", ".123456789Z", "+00:00", "-03:30"])
        text = f"2026-{rng.randrange(14):02}-{rng.randrange(33):02}{rng.choice('T ')}{clock}{ending}"
        try:
            expected = datetime.fromisoformat(text).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        except ValueError:
            expected = None
        assert conversations.instant(text) == expected, text


def test_every_long_run_of_base64_is_found_in_any_script():
    for text in random_texts(["A" * 100, "b" * 249, "c" * 251, "語" * 120, " ", "."], count=300):
        assert conversations.without_base64(text) == re.sub("[Abc]{500,}", "[binary data]", text)


def test_a_call_is_told_the_same_from_only_the_arguments_that_are_listed():
    others = ["content", "edits", "old_string", "new_string", "password"]
    used = """command cmd file_path filePath notebook_path path patchText patch input pattern query url skill subject
        title description plan explanation questions question prompt options workdir todos""".split()
    values = ["some words", "apply_patch *** Add File: a.py", [{"content": "one", "question": "two", "step": "three"}]]
    rng = random.Random(1)
    for _ in range(2000):
        tool = rng.choice(["Read", "Edit", "Bash", "ExitPlanMode", "AskUserQuestion", "Other"])
        arguments = {name: rng.choice(values) for name in rng.sample(used + others, k=4)}
        listed = {name: value for name, value in arguments.items() if name in tools.ARGUMENTS}
        assert tools.call(tool, listed) == tools.call(tool, arguments)
        assert tools.speech(tool, listed) == tools.speech(tool, arguments)
        assert tools.speaks(tool) or not tools.speech(tool, arguments)


def test_a_cleaner_that_remembers_cleans_as_one_that_does_not():
    texts = random_texts(["password=", "Xk29fjq8Lm2p", " ", "\0", "\x1b[1m", "a" * 300], count=100)
    for redacts in (True, False):
        remembering = Cleaner(redacts).remembering()
        assert [remembering(text) for text in texts * 2] == [Cleaner(redacts)(text) for text in texts * 2]
