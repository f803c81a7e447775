"""Repositories that git itself makes, and a loopback server that serves them with git's own `upload-pack`."""

import base64
import hashlib
import os
import subprocess
import zlib

from dulwich.protocol import pkt_line

FIRST_COMMIT_AT = 1_767_268_800  # 2026-01-01 12:00 UTC
DAY = 86_400
_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "Test Committer",
    "GIT_COMMITTER_EMAIL": "committer@example.com",
}


class Repo:
    """Each commit is a day later than the last, so ids are the same in every run."""

    def __init__(self, path, *init_flags, exists=False):
        self.path = path
        self.now = FIRST_COMMIT_AT
        if not exists:
            path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "--template=", "-b", "main", *init_flags)

    def run(self, *words, stdin=b""):
        dates = {"GIT_AUTHOR_DATE": f"{self.now} +0000", "GIT_COMMITTER_DATE": f"{self.now} +0000"}
        command = ["git", "-c", "protocol.file.allow=always", "-c", "core.fsync=none", *map(str, words)]
        done = subprocess.run(command, cwd=self.path, env=_ENVIRONMENT | dates, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def git(self, *words, stdin=b""):
        return self.run(*words, stdin=stdin).decode().strip()

    def commit(self, message, files=None, *flags):
        """`files` has text or bytes by path, or `None` to delete one. Returns the commit's id."""
        for name, content in (files or {}).items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--allow-empty-message", "-m", message, *flags)
        self.now += DAY
        return self.git("rev-parse", "HEAD")

    def many(self, number):
        """Add commits to `main` quickly. Each changes one of ten files."""
        stream = []
        has_commits = bool(self.git("for-each-ref", "refs/heads/main"))
        for index in range(number):
            message = f"Change {self.now}"
            stream += ["commit refs/heads/main", f"committer Test Author <author@example.com> {self.now} +0000"]
            stream += [f"data {len(message)}", message]
            if index == 0 and has_commits:
                stream.append("from refs/heads/main^0")
            stream += [f"M 100644 inline src/{index % 10}.txt", f"data {len(message)}", message]
            self.now += 60
        self.git("fast-import", "--quiet", stdin="\n".join(stream).encode() + b"\n")
        self.git("reset", "-q", "--hard")

    def clone(self, path, *flags):
        self.git("clone", "-q", "--template=", *flags, f"file://{self.path}", path)
        clone = Repo(path, exists=True)
        clone.now = self.now
        return clone

    def loose(self, id):
        return self.path / ".git/objects" / id[:2] / id[2:]

    def write_object(self, kind, data):
        """Store an object as it is, even one that git would not write. Returns its id."""
        whole = b"%s %d\0%s" % (kind.encode(), len(data), data)
        id = hashlib.sha1(whole).hexdigest()
        self.loose(id).parent.mkdir(exist_ok=True)
        if not self.loose(id).exists():
            self.loose(id).write_bytes(zlib.compress(whole, 1))
        return id

    def write_tree(self, *entries):
        """Each entry is a mode, a name and an id."""
        rows = (b"%s %s\0%s" % (mode.encode(), name.encode(), bytes.fromhex(id)) for mode, name, id in entries)
        return self.write_object("tree", b"".join(rows))

    def write_commit(self, tree, message=b"Written by hand\n", author=None, headers=b""):
        """Put a commit on top of `main`."""
        parent = self.git("for-each-ref", "--format=parent %(objectname)%0a", "refs/heads/main")
        signature = b"Test Author <author@example.com> %d +0000" % self.now
        lines = [b"tree " + tree.encode(), parent.encode(), b"author " + (author or signature)]
        head = b"\n".join(filter(None, [*lines, b"committer " + signature, headers]))
        id = self.write_object("commit", head + b"\n\n" + message)
        (self.path / ".git/refs/heads/main").write_text(id + "\n")
        self.now += DAY
        return id

    def tree_bomb(self, leaf):
        """Return a tree of a few objects that stands for 10^12 copies of the entry `leaf`, a mode and an id."""
        mode, id = leaf
        for _ in range(6):
            id = self.write_tree(*((mode, f"{number:02}", id) for number in range(100)))
            mode = "40000"
        return id


def with_two_commits(path):
    made = Repo(path)
    made.commit("First", {"a.txt": "one", "src/b.py": "two"})
    made.commit("Second", {"src/b.py": "three"})
    return made


class SmartHttp:
    """A handler for `Server`. It serves `repositories`, by the path of their URLs."""

    def __init__(self, repositories=None, *, filters=True):
        self.repositories = repositories or {}
        self.filters = filters
        self.login = None
        """If set, the `user:password` that every request needs."""

    def __call__(self, request):
        path = request.path.removesuffix("/info/refs").removesuffix("/git-upload-pack")
        expected = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if expected and request.headers.get("authorization") != expected:
            return 401, b"Authentication failed"
        if path not in self.repositories:
            return 404, b"Repository not found"
        settings = ["-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true"]
        command = [*(settings if self.filters else []), "upload-pack", "--stateless-rpc"]
        if request.method == "POST":
            assert request.headers["content-type"] == "application/x-git-upload-pack-request"
            answer = self.repositories[path].run(*command, ".", stdin=request.body)
            return 200, answer, {"Content-Type": "application/x-git-upload-pack-result"}
        refs = self.repositories[path].run(*command, "--advertise-refs", ".")
        greeting = pkt_line(b"# service=git-upload-pack\n") + pkt_line(None)
        return 200, greeting + refs, {"Content-Type": "application/x-git-upload-pack-advertisement"}


def fetches(requests):
    """The bodies of the requests for packs."""
    return [request.body for request in requests if request.path.endswith("/git-upload-pack")]


def reftable(*blocks):
    """A table with a block for each list of records: the length of a shared prefix, a suffix, a kind, a value."""
    header = b"REFT\1" + (256).to_bytes(3) + bytes(16)
    table = b""
    for records in blocks:
        start = b"" if table else header
        body = b"".join(
            bytes([shared, len(suffix) << 3 | kind]) + suffix + b"\0" + value for shared, suffix, kind, value in records
        )
        body += (len(start) + 4).to_bytes(3) + (1).to_bytes(2)
        table += (start + b"r" + (len(start) + 4 + len(body)).to_bytes(3) + body).ljust(256, b"\0")
    return table + header + bytes(44)
