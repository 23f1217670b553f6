"""What the tests of the commands share."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's programs are not installed")


def libsvm(line):
    """Run one of LIBSVM's programs, and return what it prints."""
    return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout


def sample(n=60, labels=(-1, 1), seed=0):
    """Overlapping classes, or with no labels a smooth target, on rows with some zeros."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, 4)) * (rng.random((n, 4)) < 0.8)).round(3)
    y = np.sin(X[:, 0]) + X[:, 1] / 2 + rng.normal(scale=0.3, size=n)
    if labels is None:
        return X, y.round(3)
    return X, np.array(labels)[y.argsort().argsort() * len(labels) // n]


def write_libsvm(path, X, y):
    rows = (" ".join(f"{j}:{value!r}" for j, value in enumerate(row, 1) if value) for row in X.tolist())
    Path(path).write_text("".join(f"{label} {row}\n" for label, row in zip(y, rows, strict=True)))


def write_kernel(path, K, y, serials):
    write_libsvm(path, K, [f"{label} 0:{serial}" for label, serial in zip(y, serials, strict=True)])


def write_table(path, **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    Path(path).write_text("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows), "utf-8")


def named(X):
    return dict(zip(["a", "длина", "重さ", "d"], X.T, strict=True))
