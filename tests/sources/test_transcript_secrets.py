"""Shortening and folding commands and errors hides no secret from the host's redaction."""

import random
import re

from memcastle.model.redaction import redact
from memcastle_sdk import activity, tools
from memcastle_sdk.conversations import Turn
from support.secret_shapes import ALL_SHAPES, sample
from support.transcripts import Claude, mine

PASSWORD = "Kd8w" + "Qz3vNp5"


def leaks(text, secrets):
    left = re.sub(r"\[redacted:[\w-]+\]", "\0", redact(text)).replace("\\", "")
    return any(secret[start : start + 4] in left for secret in secrets for start in range(len(secret) - 3))


def stored_texts(steps):
    """All that the host gets to redact: the lines as one text, and each value of the activity alone."""
    turns = [Turn("key", "assistant", "", steps=steps)]
    summary = activity.summary(turns, None)
    return ["\n".join(turn.text for turn in activity.lay_out(turns, True)) + "\n", *summary.commands, *summary.errors]


def test_a_secret_that_is_caught_whole_is_caught_wherever_the_cut_falls():
    rng = random.Random(1)
    for shape in ALL_SHAPES:
        text, secrets = sample(shape)
        if leaks(text, secrets):
            continue
        for kept in [len(text), *rng.choices(range(len(text)), k=5)]:
            command = "." * (activity.SUBJECT_CHARS - kept) + "\n" + text
            output = "." * (activity.FAILURE_CHARS - kept) + "\n" + text
            calls = [tools.call("Bash", {"command": each}) for each in ("sshpass -v 'open", command, "ls")]
            for stored in stored_texts([*calls, activity.failure(output)]):
                assert not leaks(stored, secrets), stored


def test_no_password_of_a_command_reaches_the_palace(home):
    commands = [
        f"sudo -S make install <<'END'\n{PASSWORD}\nEND\nmake check",
        f"mysql -uann \\\n  -p{PASSWORD} shop",
        f"echo {PASSWORD.lower()} | ssh {'-v ' * 80} host docker login --password-stdin",
        "git commit -m \"$(cat <<'END'\nSeal the valve\nEND\n)\"",
        "ssh -p 2222 host",
    ]
    session = Claude().user("Deploy")
    for command in commands:
        session.call("Bash", command=command)
    session.call("Bash", f"Exit code 1\nsshpass -p '{PASSWORD}' ssh: refused", True, command="deploy")
    mine(home, "claude", {"a.jsonl": session})
    assert PASSWORD.lower().encode() not in home.palace_bytes().lower()
    (text,) = home.texts()
    assert all(words in text for words in ("make check", "shop", "Seal the valve", "ssh -p 2222 host"))
