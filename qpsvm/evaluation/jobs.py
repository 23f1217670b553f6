"""Running jobs on our own threads, or wherever joblib has been told to send them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import joblib
from joblib.parallel import SequentialBackend, ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from qpsvm.kernels.gram import tiles
from qpsvm.runtime.threads import parallel_map, thread_count, using_threads


def through_joblib(calls: Iterable[Any], n_jobs: int | None, **options: Any) -> Iterator[Any]:
    """Yield the results of `delayed` calls in order, and as they come if the backend can."""
    streams = get_active_backend()[0].supports_return_generator
    yield from Parallel(n_jobs=n_jobs, return_as="generator" if streams else "list", **options)(calls)


def run_jobs(
    function: Callable[[Any], Any],
    jobs: Sequence[Any],
    receive: Callable[[Any, Any], None],
    *,
    n_jobs: int | None,
    most_threads: int,
) -> None:
    """Call `receive(job, function(job))` for every job, one call at a time.

    Threads share memory, so they are the default. A backend chosen with `joblib.parallel_config`
    gets runs of consecutive jobs, which can still share within a run.
    """
    if not jobs:
        return
    backend, configured = get_active_backend(prefer="threads")
    if isinstance(backend, ThreadingBackend | SequentialBackend):
        lock = threading.Lock()

        def work(job: Any) -> None:
            result = function(job)
            with lock:
                receive(job, result)

        if n_jobs is None and type(get_active_backend()[0]) is type(backend):  # not merely our preference
            n_jobs = configured if isinstance(backend, ThreadingBackend) else 1
        with using_threads(min(thread_count(n_jobs), most_threads)):
            parallel_map(work, jobs)
        return
    workers = joblib.effective_n_jobs(n_jobs)
    runs = [jobs[run] for run in tiles(len(jobs), len(jobs) / (8 * workers))]
    calls = (delayed(_run)(function, run) for run in runs)
    for run, results in zip(runs, through_joblib(calls, n_jobs), strict=True):
        for job, result in zip(run, results, strict=True):
            receive(job, result)


def _run(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    with using_threads(1):
        return [function(job) for job in jobs]


class Memo:
    """The last few values that were asked for. Threads that want the same one wait for the first."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (1,)  # another process starts empty, and works alone

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        with self._lock:
            lock, value = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self.size:
                self._entries.popitem(last=False)
        with lock:
            if not value:
                value.append(compute())
            return value[0]
