"""Plain threads over compiled loops that release the GIL.

Numba's own thread pools abort when used from two threads or after a fork. These do not.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    count: int | None = None  # the threads that this thread may keep busy
    cancelled: threading.Event | None = None


class _ProcessState:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="qpsvm")  # started on demand
        self.lock = threading.Lock()
        self.fits = 0
        self.blas_threads: list[int] = []


_thread = _ThreadState()
_process = _ProcessState()
_cores = cache(joblib.cpu_count)


def _after_fork() -> None:
    global _process
    _process = _ProcessState()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def thread_count(n_jobs: int | None = None) -> int:
    """Read `n_jobs` as joblib does, except that None means every core that is ours to use."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    if _thread.count is not None:
        return _thread.count
    share = os.environ.get("OMP_NUM_THREADS", "")  # joblib tells its worker processes their share
    if share.isdigit():
        return max(1, min(int(share), _cores()))
    return 1 if joblib.parallel.get_active_backend()[0].nesting_level else _cores()


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Run a job on `n_jobs` of our threads, with BLAS held to one so that they do not compete."""
    outer, _thread.count = _thread.count, thread_count(n_jobs)
    process = _process
    with process.lock:  # the BLAS limit is the whole process's, so the last job out restores it
        if process.fits == 0:
            process.blas_threads = [library.get_num_threads() for library in _blas_libraries()]
            for library in _blas_libraries():
                library.set_num_threads(1)
        process.fits += 1
    try:
        yield
    finally:
        _thread.count = outer
        with process.lock:
            process.fits -= 1
            if process.fits == 0:
                for library, count in zip(_blas_libraries(), process.blas_threads, strict=True):
                    library.set_num_threads(count)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Inside `using_threads`, lend BLAS up to `count` threads for one large call."""
    process = _process
    lend = count > 1 and process.fits > 0
    if lend:
        for library, allowed in zip(_blas_libraries(), process.blas_threads, strict=True):
            library.set_num_threads(min(count, allowed))
    try:
        yield
    finally:
        for library in _blas_libraries() if lend else ():
            library.set_num_threads(1)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[function(item) for item in items]`, computed by this thread and the pool's."""
    count = min(thread_count(), len(items)) if len(items) > 1 else 1
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    cancelled = threading.Event() if count > 1 else _thread.cancelled

    def work() -> None:
        for index in queue:
            checkpoint()
            results[index] = function(items[index])

    def work_alone() -> None:
        outer = _thread.count, _thread.cancelled
        _thread.count, _thread.cancelled = 1, cancelled
        try:
            work()
        except CancelledError:
            pass  # another thread failed, and its error is the one to report
        except BaseException:
            assert cancelled is not None
            cancelled.set()
            raise
        finally:
            _thread.count, _thread.cancelled = outer

    if count == 1:
        work()
        return results
    assert cancelled is not None
    workers = [_process.pool.submit(work_alone) for _ in range(count - 1)]
    try:
        work_alone()
        for worker in workers:
            if not worker.cancel():
                worker.result()
    except BaseException:
        cancelled.set()
        # A worker left running would write into scratch memory that the caller's next job is using.
        wait([worker for worker in workers if not worker.cancel()])
        raise
    return results


def checkpoint() -> None:
    """Stop a worker thread whose job was interrupted: only the main thread hears Ctrl-C."""
    if _thread.cancelled is not None and _thread.cancelled.is_set():
        raise CancelledError
