"""Whole processes against peers: python -m tests.benchmarks.command_line DATA_FOLDER [PART ...]

The parts are start-up, a9a, predict, scale and grid; the default is all of them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from tests.benchmarks.timing import median_seconds

QPSVM = [sys.executable, "-m", "qpsvm"]
C, GAMMA = 1, 0.05


def run(command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def seconds(command):
    return median_seconds(run, command)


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


def compare(command, data, ours, peer):
    ours, theirs = seconds([*QPSVM, command, *ours]), seconds(peer)
    row = f"`qpsvm {command} {data.name}` | {ours:.2f} | `{peer[0]}` | {theirs:.3f} | {ours / theirs:.2f}×"
    print(f"| {row} |", flush=True)


def other_commands(folder, parts, scratch):
    """Each on a small and a larger file. Both programs get the same arguments."""
    for data in [folder / "sonar_scale", folder / "phishing"] * ("predict" in parts):
        run([*QPSVM, "train", data, scratch / "model"])
        files = [data, scratch / "model", scratch / "out"]
        compare("predict", data, files, ["svm-predict", *files])
    for data in [folder / "sonar_scale", folder / "a9a", folder / "satimage.scale"] * ("scale" in parts):
        compare("scale", data, ["-l", "0", data], ["svm-scale", "-l", "0", data])
    for data in [folder / "sonar_scale", folder / "vehicle.scale"] * ("grid" in parts):
        flags = ["-svmtrain", shutil.which("svm-train"), "-gnuplot", "null", "-out", "null", data]
        compare("grid", data, flags, ["svm-grid", *flags])


def main(folder, parts, scratch):
    small = [*QPSVM, "train", folder / "heart_scale", scratch / "small"]
    run(small)  # fills the cache of compiled code
    print("| Command | Seconds | Peer | Seconds | Our time ÷ theirs |\n|---|---|---|---|---|")
    if "start-up" in parts:
        peer = seconds([sys.executable, "-c", "import sklearn.svm"])
        for name, command in [("--help", [*QPSVM, "--help"]), ("train heart_scale", small)]:
            ours = seconds(command)
            print(f"| `qpsvm {name}` | {ours:.2f} | `import sklearn.svm` | {peer:.2f} | {ours / peer:.2f}× |")
    other_commands(folder, parts, scratch)
    if "a9a" in parts:
        flags = ["-c", str(C), "-g", str(GAMMA), folder / "a9a"]
        ours = seconds([*QPSVM, "train", *flags, scratch / "ours"])
        peer = seconds(["svm-train", *flags, scratch / "peer"])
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
        main(
            Path(sys.argv[1]), sys.argv[2:] or ["start-up", "a9a", "predict", "scale", "grid"], Path(scratch)
        )
