"""Time and peak memory as problems grow: python -m tests.benchmarks.scaling [NAME ...]"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.sparse as sp

import qpsvm


def noisy_sphere(n, d=20):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, (X[:, :5] ** 2).sum(axis=1) + rng.normal(size=n) > 4.4


def words(n, d=1_000_000, per_row=50):
    """Rows of unit length whose columns are as unevenly used as the words of a language."""
    rng = np.random.default_rng(0)
    columns = (d ** rng.random(n * per_row)).astype(int)
    X = sp.csr_array(
        (np.full(len(columns), per_row**-0.5), (np.repeat(np.arange(n), per_row), columns)), (n, d)
    )
    scores = X @ rng.normal(size=d)
    return X, scores > np.median(scores)


CASES = {
    "1,000 × 20": (noisy_sphere, 1000, "SVC", {}),
    "10,000 × 20": (noisy_sphere, 10_000, "SVC", {}),
    "100,000 × 20": (noisy_sphere, 100_000, "SVC", {}),
    "10,000 × 20, γ = 0.3": (noisy_sphere, 10_000, "SVC", {"gamma": 0.3, "C": 10}),
    "10,000 × 20, least squares": (noisy_sphere, 10_000, "LSSVC", {"C": 10}),
    "5,000 × 1,000,000 sparse": (words, 5000, "SVC", {"gamma": 0.5}),
    "20,000 × 1,000,000 sparse, linear": (words, 20_000, "LinearSVC", {}),
}


def measure(name):
    make, n, estimator, params = CASES[name]
    model = getattr(qpsvm, estimator)(**params)
    model.fit(*make(500))  # loads the compiled code
    X, y = make(n)
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    support = len(model.support_)
    free = support if estimator != "SVC" else np.count_nonzero(np.abs(model.dual_coef_) < model.C)
    size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
    bound = (size + 8 * free**2) / 2**20 + model.cache_size + 300
    return (
        f"| {name} | {support:,} | {free:,} | {seconds:.3g} | {1e9 * seconds / n / support:.1f} "
        f"| {peak:,.0f} | {bound:,.0f} | {model.certificate_.gap:.0e} |"
    )


if __name__ == "__main__":
    print("| Data | Support vectors | Free | Seconds | ns per row × vector | Peak MB | Bound MB | Gap |")
    print("|---|---|---|---|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(measure, name).result(), flush=True)
