"""Write small transcripts in the formats of Claude Code, Codex, Pi and OpenCode."""

import json
import uuid

FOLDER = "/work/rocket"


def _time(number):
    return f"2026-03-01T{9 + number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}Z"


class _Transcript:
    """Records that are added one by one. `str` gives the file."""

    def __init__(self):
        self.records = []

    def __str__(self):
        return "".join(json.dumps(record) + "\n" for record in self.records)

    def raw(self, **record):
        self.records.append(record)
        return self


class Claude(_Transcript):
    """Each record is the child of `tip`, which is the one before it unless a test moves it."""

    def __init__(self, session="s1", **fields):
        super().__init__()
        self.fields = {"sessionId": session, "cwd": FOLDER, **fields}
        self.tip = None

    def fork(self, session):
        fork = Claude(session)
        fork.records = [record | {"sessionId": session} for record in self.records]
        fork.tip = self.tip
        return fork

    def add(self, role, content, model=None, **fields):
        number = len(self.records)
        id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.fields['sessionId']} {number}"))
        record = {"type": role, "uuid": id, "parentUuid": self.tip, "timestamp": _time(number), **self.fields}
        self.tip = id
        return self.raw(**record | {"message": {"role": role, "content": content, "model": model}} | fields)

    def user(self, text, **fields):
        return self.add("user", text, **fields)

    def assistant(self, text, **fields):
        return self.add("assistant", [{"type": "text", "text": text}], **fields)

    def call(self, tool, result="ok", is_error=False, details=None, **arguments):
        id = f"call{len(self.records)}"
        self.add("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        block = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}
        return self.add("user", [block], toolUseResult=details)


class Codex(_Transcript):
    def __init__(self, session="session-1", **header):
        super().__init__()
        self.add("session_meta", id=session, cwd=FOLDER, **header)

    def add(self, record_type, **payload):
        return self.raw(timestamp=_time(len(self.records)), type=record_type, payload=payload)

    def event(self, kind, **fields):
        return self.add("event_msg", type=kind, **fields)

    def user(self, *texts, labels=None):
        content = [{"type": "input_text", "text": text} for text in texts]
        about = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": labels}}
        return self.add("response_item", type="message", role="user", content=content, **about)

    def assistant(self, text):
        content = [{"type": "output_text", "text": text}]
        return self.add("response_item", type="message", role="assistant", content=content)

    def call(self, tool, output="ok", input=None, **arguments):
        id = f"call{len(self.records)}"
        given = {"input": input} if input else {"arguments": json.dumps(arguments)}
        self.add("response_item", type="function_call", name=tool, call_id=id, **given)
        return self.add("response_item", type="function_call_output", call_id=id, output=output)


class Pi(_Transcript):
    def __init__(self):
        super().__init__()
        self.raw(type="session", version=3, id="s1", cwd=FOLDER, timestamp=_time(0))

    def entry(self, kind, **fields):
        number = len(self.records)
        parent = f"{number - 1:08}" if number > 1 else None
        return self.raw(type=kind, id=f"{number:08}", parentId=parent, timestamp=_time(number), **fields)

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, **fields})

    def call(self, tool, result="ok", is_error=False, **arguments):
        self.message("assistant", content=[{"type": "toolCall", "name": tool, "arguments": arguments}])
        return self.message("toolResult", toolName=tool, content=result, isError=is_error)


def opencode(messages, **info):
    """An export. `messages` has a role and its parts for each message's number, and a string is a text part."""
    exported = []
    for number, (role, *parts) in messages.items():
        about = {"id": f"msg_{number:03}", "role": role, "time": {"created": _time(number)}}
        exported.append({"info": about, "parts": [_opencode_part(part) for part in parts]})
    return json.dumps({"info": {"id": "ses_1", "directory": FOLDER, **info}, "messages": exported})


def _opencode_part(part):
    return {"type": "text", "text": part} if isinstance(part, str) else part


def opencode_call(tool, input, **state):
    return {"type": "tool", "tool": tool, "state": {"input": input, **state}}


def mine(home, source, files, **options):
    """Write the transcripts, mine their folder, and return the result."""
    home.castle.sources.enable(source)
    return home.mine(source, home.write({name: str(text) for name, text in files.items()}, source), options)


def documents(home):
    """The export's records of the current documents, in the order of their places."""
    records = [record for record in home.castle.export() if record["type"] == "document"]
    return sorted((record for record in records if record["status"] == "filed"), key=lambda record: record["place"])


def spoken(home):
    """Each current drawer's lines in the order of time, with only the speaker left of a heading."""
    drawers = sorted(home.drawers(), key=lambda drawer: drawer["valid_from"])
    return [[line.partition(" · ")[0] for line in drawer["content"].splitlines() if line] for drawer in drawers]
