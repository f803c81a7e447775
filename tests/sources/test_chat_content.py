"""What chat exports hold outside a message's plain text."""

import json

import pytest

from support.home import skips


def message(role, text, **more):
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}} | more


def span(*fields):
    return "\ue200" + "\ue202".join(fields) + "\ue201"


@pytest.fixture
def chatgpt(home):
    def mine(*messages):
        mapping = {str(n): {"message": body, "parent": str(n - 1) if n else None} for n, body in enumerate(messages)}
        export = [{"id": "c1", "title": "Pumps", "mapping": mapping}]
        return home.mine("chatgpt", home.write({"conversations.json": json.dumps(export)}))

    home.castle.sources.enable("chatgpt")
    return mine


def test_names_and_labels_stay_in_an_answer_and_citations_go(home, chatgpt):
    shown = {
        span("entity", '["people", "Zo\\u00eb Marsh", "engineer"]'): "Zoë Marsh",
        span("product_entity", '["turn0product1", "Flowmax 3"]'): "Flowmax 3",
        span("url", "Her shop", "https://shop.example"): "Her shop (https://shop.example)",
        span("video", "Priming a pump", "turn0youtube2"): "Priming a pump",
        span("genui", '{"math_block_widget": {"content": "p = F/A"}}'): "p = F/A",
        span("products", '{"selections": [["turn0product1", "Small"], ["turn0product2", "Big"]]}'): "Small, Big",
        "a" + span("cite", "turn0search1") + span("filecite", "turn0file0", "L1-L4"): "a",
        "b" + span("image_group", '{"query": ["pump"]}') + ":contentReference[oaicite:1]{index=1}": "b",
        "\ue200cut short, " + span("entity", "Plain"): "cut short, Plain",
    }
    chatgpt(message("assistant", "; ".join(shown)))
    assert home.texts() == [f"### assistant\n{'; '.join(shown.values())}\n\n"]


def test_canvases_and_reports_are_the_assistants_words(home, chatgpt):
    def canvas(action, arguments):
        content = {"content_type": "code", "text": arguments}
        return message("assistant", "", recipient=f"canmore.{action}_textdoc", content=content)

    def widget(state):
        return message("tool", "Started", metadata={"chatgpt_sdk": {"widget_state": state}})

    report = {"report_message": message("assistant", "Brass lasts." + span("cite", "turn1view0"))}
    result = chatgpt(
        message("user", "Write it"),
        widget(json.dumps(report)),
        canvas("create", json.dumps({"name": "Manual", "content": "Prime it.\nStart it."})),
        message("tool", "Successfully created"),
        canvas("update", json.dumps({"updates": [{"pattern": ".*", "replacement": "Oil it."}]})),
        canvas("comment", json.dumps({"comments": [{"pattern": "Oil", "comment": "Which oil?"}]})),
        canvas("create", '{"content": "Cut sho'),
        message("assistant", '{"query": "pumps"}', recipient="web.run"),
        widget(report),
        widget('{"report_message": {"con'),
    )
    assert skips(result) == {"malformed report": 1}
    canvases = "[canvas: Manual]\nPrime it.\nStart it.\n[canvas]\nOil it.\n[canvas]\nWhich oil?"
    said = f'Brass lasts.\n{canvases}\n{{"content": "Cut sho'
    assert home.texts() == [f"### user\nWrite it\n\n### assistant\n{said}\n\n"]


@pytest.fixture
def slack(home):
    def mine(*messages):
        day = [{"ts": f"17723556{n:02}.000100", "user": "U1"} | body for n, body in enumerate(messages)]
        people = [{"id": "U1", "real_name": "Ada"}, {"id": "U2", "real_name": "Ben"}]
        files = {"users.json": people, "channels.json": [{"id": "C1", "name": "c"}], "c/2026-03-01.json": day}
        return home.mine("slack", home.write({name: json.dumps(value) for name, value in files.items()}))

    home.castle.sources.enable("slack")
    return mine


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}} | more


def run_of(*elements):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in elements]
    return {"type": "rich_text_section", "elements": parts}


def rich(*elements):
    return {"type": "rich_text", "elements": list(elements)}


def said_in(home):
    return [text.partition("\n")[2].strip() for text in home.texts()]


def test_blocks_are_read_when_they_say_more_and_never_twice(home, slack):
    mention = {"type": "user", "user_id": "U2"}
    link = {"type": "link", "url": "https://a.example", "text": "https://a.example"}
    items = {"type": "rich_text_list", "elements": [run_of("one"), run_of("two")]}
    button = {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Mute"}}]}
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "psi"}, rich(run_of("90"))]]}
    slack(
        {
            "text": "<@U2> un*real* &lt;3 :+1::skin-tone-2: <https://a.example>\n1. one\n2. two",
            "blocks": [rich(run_of(mention, " un", "real", " <3 ", {"type": "emoji", "name": "+1"}, link), items)],
        },
        {"text": "Alert", "blocks": [section("Tank low", fields=[{"type": "mrkdwn", "text": "Level: 2"}]), button]},
        {"text": "Build failed", "blocks": [section("*Build failed* on List<Pump>")]},
        {"text": "", "blocks": [rich(run_of("ask ", mention, " if a <b> c"))]},
        {"text": "Readings", "attachments": [{"fallback": "[no preview available]", "blocks": [table]}]},
        {"text": "see", "attachments": [{"from_url": "https://a.example", "blocks": [section("A preview")]}]},
    )
    assert said_in(home) == [
        "@Ben un*real* <3 :+1::skin-tone-2: https://a.example\n1. one\n2. two",
        "Alert\nTank low\nLevel: 2",
        "*Build failed* on List<Pump>",
        "ask @Ben if a <b> c",
        "Readings\npsi | 90",
        "see",
    ]


def test_a_forward_is_under_its_author(home, slack):
    forward = {"is_share": True, "from_url": "https://a.example", "author_id": "U2", "text": "Stop the pump"}
    only_blocks = {
        "is_msg_unfurl": True,
        "author_name": "Cy",
        "message_blocks": [{"message": {"blocks": [section("Why")]}}],
    }
    slack(
        {"text": "Look", "attachments": [forward]},
        {"text": "", "attachments": [only_blocks], "thread_ts": "1772355600.000100"},
    )
    assert home.texts() == [
        "### Ada · 2026-03-01T09:00:00Z\nLook\n\n"
        "### Ben (forwarded by Ada) · 2026-03-01T09:00:00Z\nStop the pump\n\n"
        "### Cy (forwarded by Ada) · 2026-03-01T09:00:01Z\nWhy\n\n"
    ]
