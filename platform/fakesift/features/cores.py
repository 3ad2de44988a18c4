"""Sharing the processor's cores among threads that each call torch."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


@contextmanager
def sharing_cores(workers: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """By default, a thread for each core."""
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers or cores, initializer=use_threads, initargs=(cores // (workers or cores),))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # Threads that start later inherit the last number set.


def use_threads(count: int) -> None:
    torch.get_num_threads()  # A thread's first call into torch resets its number, so make that call first.
    torch.set_num_threads(count)
