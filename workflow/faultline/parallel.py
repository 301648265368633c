"""Work spread over threads, with results in order and memory bounded."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from faultline.progress import announce

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, announced: bool = True
) -> Iterator[Result]:
    """Like `map`. Unlike `Executor.map`, it keeps only a few results waiting."""
    waiting: deque[Future[Result]] = deque()
    ahead = 2 * threads
    with ThreadPoolExecutor(threads) as pool:
        for position in range(len(items) + ahead):
            if position < len(items):
                waiting.append(pool.submit(work, items[position]))
            if position >= ahead:
                yield waiting.popleft().result()
                if announced:
                    announce(position - ahead + 1, len(items))


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover `count` items, `size` at a time."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
