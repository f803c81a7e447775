"""The process that checks blocks of an export's lines for its parent. It ends when its standard input does."""

import pickle
import sys
from collections import defaultdict

from memcastle.services.transfer.checks import CheckedBlock, Prepare, checked_record
from memcastle.services.transfer.lines import Line, parse_lines


def check_block(lines: list[Line], prepare: Prepare | None) -> CheckedBlock | None:
    """Return the records of some lines, or `None` unless each is blank or a sound record of a known type."""
    records = defaultdict(list)
    try:
        for _, value in parse_lines(lines):
            name = value["type"]
            records[name].append(checked_record(name, value, prepare))
    except Exception:  # The parent reads these lines again, and words the error if it is one.
        return None
    pickles = {name: pickle.dumps(of_one_type) for name, of_one_type in records.items()}
    return CheckedBlock(sum(map(len, records.values())), pickles)


def main() -> None:
    while sys.stdin.buffer.peek(1):
        lines, prepare = pickle.load(sys.stdin.buffer)  # Safe, since the parent pickled it.
        pickle.dump(check_block(lines, prepare), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
