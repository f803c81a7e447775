"""The least that reading transcripts could do: parse each line of a file, or of those in a folder."""

import json
import sys
from pathlib import Path

root = Path(sys.argv[1])
for path in root.rglob("*.jsonl") if root.is_dir() else [root]:
    with path.open("rb") as lines:
        for line in lines:
            json.loads(line)
