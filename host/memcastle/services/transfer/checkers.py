"""Check a large export on every core, by handing blocks of its lines to child processes.

A child only ever says that a block is sound. Any other block comes back to be read line by line in this process, so
the errors, their order and their line numbers are those of a small export.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any

from memcastle.jobs.children import map_in_children
from memcastle.model import limits
from memcastle.sandbox.spawn import usable_cores
from memcastle.services.transfer.checks import Prepare, check_block
from memcastle.services.transfer.lines import Line, parse_lines

_BLOCK_BYTES = 1 * limits.MIB
_FEWEST_BLOCKS = 12  # Fewer are checked in the time that children take to start.
_MOST_CHILDREN = 4


def check_on_every_core(lines: Iterable[Line], prepare: Prepare | None) -> Iterator[tuple[int, Any]]:
    """Yield what `parse_lines` does, but with one `CheckedBlock` in place of the values of a block that is sound."""
    blocks = _in_blocks(lines)
    first_blocks = list(islice(blocks, _FEWEST_BLOCKS))
    children = min(usable_cores(), _MOST_CHILDREN)
    is_worth_it = children > 1 and len(first_blocks) == _FEWEST_BLOCKS
    all_blocks = chain(first_blocks, blocks)
    if not is_worth_it:
        yield from parse_lines(chain.from_iterable(all_blocks))
        return
    with closing(map_in_children(partial(check_block, prepare=prepare), all_blocks, children)) as outcomes:
        for block, checked in outcomes:
            if checked and checked.records:
                first_number, _ = block[0]
                yield first_number, checked
            else:
                yield from parse_lines(block)


def _in_blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Yield the lines in blocks. The last line, which no child will take if it is the `end`, is a block of its own."""
    block: list[Line] = []
    size = 0
    for number, line in lines:
        if size >= _BLOCK_BYTES:
            yield block
            block = []
            size = 0
        block.append((number, line))
        size += len(line)
    yield from filter(None, [block[:-1], block[-1:]])
