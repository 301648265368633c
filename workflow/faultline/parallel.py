"""Work spread over threads, with results in order and memory bounded, and a job's progress."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PROGRESS_LISTENERS: list[Callable[[int, int], None]] = []  # each is called with `done` and `total`

THREADS = min(os.cpu_count() or 1, 8)  # for a command that works outside the workflow


def report_progress(done: int, total: int, step: int = 1) -> None:
    """Tell the listeners, at most once a percent. `step` is the work done since the last call."""
    if done * 100 // total != (done - step) * 100 // total:
        for listener in PROGRESS_LISTENERS:
            listener(done, total)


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
