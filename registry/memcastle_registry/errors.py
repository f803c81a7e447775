"""The one error of this package."""


class PackageError(Exception):
    """A manifest, an archive, an index or a key is unusable.

    `code` is the host's stable code, without its prefix. `help` tells the user what to do next.
    """

    def __init__(self, code: str, message: str, help: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.help = help
