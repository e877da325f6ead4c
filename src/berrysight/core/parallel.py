"""Work spread over the processor's cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice, repeat, takewhile
from typing import TypeVar

MOST_WAITING = 12  # items, besides one for each thread

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result]:
    """Results in order. Only a few are worked ahead, so memory is flat however many items come."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()

    def begun() -> Iterator[Future[Result]]:
        try:
            for item in items:
                yield pool.submit(work, item)
        except Exception as error:  # it waits its turn, so that the items before it are not lost
            failed = Future[Result]()
            failed.set_exception(error)
            yield failed

    try:
        for future in begun():
            pending.append(future)
            if len(pending) >= threads + min(3 * threads, MOST_WAITING):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def reading_ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, fetched on a thread of their own, which has stopped once the block ends."""
    with closing(map_ahead(lambda _: list(islice(items, 1)), repeat(None), 1)) as batches:
        yield chain.from_iterable(takewhile(bool, batches))
