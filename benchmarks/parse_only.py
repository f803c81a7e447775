"""The least that reading a transcript could do: parse each line."""

import json
import sys

with open(sys.argv[1], "rb") as lines:
    for line in lines:
        json.loads(line)
