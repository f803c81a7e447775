"""Generated ids."""

import os
import time


def new_id() -> str:
    """Return a new version 7 UUID. It starts with the time, so new ones gather in a few pages of an index."""
    millis = f"{time.time_ns() // 1_000_000:012x}"
    random = os.urandom(10).hex()
    variant = "89ab"[int(random[3], 16) % 4]  # The bits `10`, and two random ones.
    return f"{millis[:8]}-{millis[8:]}-7{random[:3]}-{variant}{random[4:7]}-{random[7:19]}"
