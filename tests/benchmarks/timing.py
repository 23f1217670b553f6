"""How every benchmark takes a time."""

import statistics
import time


def median_seconds(function, *arguments):
    """The median of 3 to 51 calls after a warm-up. For a call of over 3 s, the better of two."""

    def once():
        start = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - start

    time.sleep(0.1)  # until the last job's threads have stopped spinning
    first = once()
    times = [once()]
    while times[0] < 3 and (len(times) < 3 or (sum(times) < 0.3 and len(times) < 51)):
        times.append(once())
    return min(first, *times) if len(times) == 1 else statistics.median(times)
