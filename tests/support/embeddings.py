"""A stand-in for an OpenAI-compatible server. Texts are near each other if they share a topic."""

import json
import zlib

TOPICS = [{"car", "automobile", "vehicle"}, {"cat", "kitten"}, {"soup", "broth"}]


def vector(text):
    numbers = [0.0] * 64
    for word in text.lower().split():
        topic = next((at for at, words in enumerate(TOPICS) if word in words), None)
        numbers[3 + zlib.crc32(word.encode()) % 61 if topic is None else topic] += 0.1 if topic is None else 9
    return numbers


class Embeddings:
    def __init__(self, home, serve):
        self.texts, self.answer = [], None
        """`answer(texts)` takes the place of the usual reply."""
        self.server = serve(self._handle)
        settings = {"PROVIDER": "openai", "URL": f"{self.server.url}/v1", "MODEL": "toy"}
        home.environ |= {f"MEMCASTLE_EMBEDDINGS_{key}": value for key, value in settings.items()}

    def _handle(self, request):
        texts = json.loads(request.body)["input"]
        if reply := self.answer and self.answer(texts):
            return reply
        self.texts += texts
        return reply_with([*map(vector, texts)])


def reply_with(vectors):
    return 200, {"data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)][::-1]}
