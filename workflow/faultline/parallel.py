"""Work spread over threads, with results in order and memory bounded."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from faultline.progress import report_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, announced: bool = True
) -> Iterator[Result]:
    """Like `Executor.map`, but it keeps only a few results waiting.

    With `announced`, it reports its progress as the job's.
    """
    pending: deque[Future[Result]] = deque()
    lookahead = 2 * threads
    with ThreadPoolExecutor(threads) as pool:
        for position in range(len(items) + lookahead):
            if position < len(items):
                pending.append(pool.submit(work, items[position]))
            if position >= lookahead:
                yield pending.popleft().result()
                if announced:
                    report_progress(position - lookahead + 1, len(items))


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover `count` items, `size` at a time."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
