"""Whole processes against peers: python -m tests.benchmarks.command_line DATA_FOLDER [start-up | a9a]"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

QPSVM = [sys.executable, "-m", "qpsvm"]
C, GAMMA = 1, 0.05


def seconds(command, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def gap(model, data):
    """The relative duality gap of a two-class RBF model file, computed without the package."""
    header, vectors = model.read_text().split("SV\n")
    rho = float(dict(line.split(maxsplit=1) for line in header.splitlines())["rho"])
    model.with_suffix(".sv").write_text(vectors)
    X, y = load_svmlight_file(data, zero_based=False)
    S, coef = load_svmlight_file(model.with_suffix(".sv"), zero_based=False, n_features=X.shape[1])

    def scores(rows):
        blocks = np.array_split(rows.toarray(), 32)
        return np.concatenate([rbf_kernel(block, S.toarray(), GAMMA) @ coef for block in blocks])

    half_norm = coef @ scores(S) / 2
    primal = half_norm + C * np.maximum(0, 1 - y * (scores(X) - rho)).sum()
    return abs(primal - (np.abs(coef).sum() - half_norm)) / primal


def main(folder, parts, scratch):
    small = [*QPSVM, "train", folder / "heart_scale", scratch / "small"]
    seconds(small, 1)  # fills the cache of compiled code
    print("| Command | Seconds | Peer | Seconds | Our time ÷ theirs |\n|---|---|---|---|---|")
    if "start-up" in parts:
        peer = seconds([sys.executable, "-c", "import sklearn.svm"], 5)
        for name, command in [("--help", [*QPSVM, "--help"]), ("train heart_scale", small)]:
            ours = seconds(command, 5)
            print(f"| `qpsvm {name}` | {ours:.2f} | `import sklearn.svm` | {peer:.2f} | {ours / peer:.2f}× |")
    if "a9a" in parts:
        flags = ["-c", str(C), "-g", str(GAMMA), folder / "a9a"]
        ours = seconds([*QPSVM, "train", *flags, scratch / "ours"], 3)
        peer = seconds(["svm-train", *flags, scratch / "peer"], 1)  # which takes most of a minute
        print(
            f"| `qpsvm train a9a` | {ours:.2f} | `svm-train` | {peer:.2f} | {ours / peer:.3f}× |",
            flush=True,
        )
        print(
            "\nGaps:",
            ", ".join(f"{name} {gap(scratch / name, folder / 'a9a'):.1e}" for name in ("ours", "peer")),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:] or ["start-up", "a9a"], Path(scratch))
