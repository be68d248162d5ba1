"""Work that is done ahead of the loop that needs it."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from archspec.hardware import usable_cores

T = TypeVar("T")


def prefetched(
    make: Callable[[Any], T], items: Iterable[Any], pool: Executor | None = None, ahead: int = 3
) -> Iterator[T]:
    """`map(make, items)`, by default in one other thread."""
    pool = pool or ThreadPoolExecutor(1)
    pending: deque[Future[T]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(make, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def all_cores(tasks: int) -> Executor:
    """Small pictures decode mostly in Python, which threads cannot share. Forking can, if safe."""
    count = max(1, min(16, usable_cores(), tasks))
    has_threads = threading.active_count() > 1 or {"keras", "onnxruntime"} & sys.modules.keys()
    is_safe = sys.platform == "linux" and not has_threads
    if not is_safe or count == 1:
        return ThreadPoolExecutor(count)
    return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), end_with_parent)


def end_with_parent() -> None:
    """A worker that outlived a killed training would hold on to the run folder's lock."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
