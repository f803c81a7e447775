"""The one error of this package."""


class PackageError(Exception):
    """`code` is the host's stable code, without its prefix; `help` is the way out."""

    def __init__(self, code: str, message: str, help: str) -> None:
        super().__init__(message)
        self.code, self.message, self.help = code, message, help
