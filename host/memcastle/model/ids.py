"""Generated ids."""

import os
import time


def new_id() -> str:
    """A version 7 UUID. It starts with the time, so new ones gather in a few pages of an index."""
    when, rest = f"{time.time_ns() // 1_000_000:012x}", os.urandom(10).hex()
    variant = "89ab"[int(rest[3], 16) % 4]
    return f"{when[:8]}-{when[8:]}-7{rest[:3]}-{variant}{rest[4:7]}-{rest[7:19]}"
