"""The made-up APIs that the HTTP template and the examples are written against."""

import base64
import json
from urllib.parse import urlencode

SECRET = "me@example.com:secret-token-0001"
PAGE = 2


class Posts:
    """Three posts, behind a REST list, a tenant's search and GraphQL. `change()` is the cases' step."""

    def __init__(self):
        self.posts, self._day = [], 0
        for title in ("Backups", "On call", "Style guide"):
            self._save({"title": title, "body": f"What we agreed about: {title.lower()}."})

    def _save(self, post):
        self._day += 1
        post["updated"] = f"2026-03-{self._day:02}T09:00:00Z"
        if "id" not in post:
            post |= {"id": self._day, "created": post["updated"], "url": f"https://example.com/posts/{self._day}"}
        self.posts = [*(each for each in self.posts if each is not post), post]

    def change(self, *_):
        self.posts[0]["body"] = "Backups now run every hour."
        self._save(self.posts[0])
        self._save({"title": "Holidays", "body": "The office closes in August."})

    def __call__(self, request):
        accepted = (f"Bearer {SECRET}", f"Basic {base64.b64encode(SECRET.encode()).decode()}")
        if request.headers.get("authorization") not in accepted and request.headers.get("x-api-key") != SECRET:
            return 401, {}
        query = request.query
        if request.path == "/myself":
            return 200, {"name": "Test User"}
        if request.path == "/graphql":
            later = [
                each for each in self.posts if each["updated"] > (json.loads(request.body)["variables"]["after"] or "")
            ]
            edges = [{"cursor": each["updated"], "node": each} for each in later[:PAGE]]
            return 200, {"data": {"threads": {"edges": edges, "pageInfo": {"hasNextPage": len(later) > PAGE}}}}
        found = [each for each in self.posts if each["updated"] >= query.get("since", "")]
        start = int(query.get("startAt", 0))
        if request.path == "/search":
            return 200, {"total": len(found), "tickets": found[start : start + PAGE]}
        following = f"http://{request.headers['host']}/posts?{urlencode(query | {'startAt': start + PAGE})}"
        link = {"Link": f'<{following}>; rel="next"'} if start + PAGE < len(found) else {}
        return 200, found[start : start + PAGE], link | {"Set-Cookie": "session=secret-cookie"}
