"""The process that calls functions for `children.py`. It ends when its standard input does."""

import pickle
import sys


def main() -> None:
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, item = pickle.load(sys.stdin.buffer)  # Safe, since the parent pickled it.
        try:
            result = function(item)
        except Exception:  # The parent does this item itself, and so meets the error.
            result = None
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
