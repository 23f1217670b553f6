import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from qpsvm import audit
from tests.models import blobs

pytestmark = pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's programs are not installed")

X, SIGNS = blobs(60, d=3)
X[40:] = X[:20]  # twins, which the file cannot tell apart
NOISE = np.random.default_rng(0).normal(size=60)
LABELS = {
    "signs": SIGNS,
    "zero first": (SIGNS + 1) / 2,
    "one first": (1 - SIGNS) / 2,
    "three classes": np.where(X[:, 0] + NOISE > 1, 2, 5 - 2 * SIGNS),
}


@pytest.fixture
def train(tmp_path):
    def run(flags, rows, targets, zero_based=False):
        dump_svmlight_file(rows, targets, str(tmp_path / "data"), zero_based=zero_based)
        subprocess.run(["svm-train", "-q", *flags.split(), "data", "model"], cwd=tmp_path, check=True)
        return tmp_path / "model"

    return run


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("flags", ["", "-t 0 -c 0.1", "-t 1 -r 1 -b 1", "-s 1", "-s 2 -n 0.3"])
def test_classifiers_pass_with_no_settings_given(train, flags, labels):
    report = audit(train(flags, X, LABELS[labels]), X, LABELS[labels])
    assert report.optimal, report
    assert "was not given" in report.notes[0]


@pytest.mark.parametrize("flags", ["-s 3", "-s 3 -t 0 -c 4 -p 0.5", "-s 4 -n 0.3"])
def test_regressions_pass_and_twins_get_their_own_coefficients(train, flags):
    assert audit(train(flags, X, X[:, 0] + NOISE), X, X[:, 0] + NOISE)


def test_class_weights_are_inferred_only_when_C_is(train):
    model = train("-w1 3", X, SIGNS)
    assert audit(model, X, SIGNS)
    assert audit(model, X, SIGNS, C=1, class_weight={1: 3})
    assert audit(model, X, SIGNS, C=1).causes[0].code == "another-C"


def test_indices_from_zero_and_serial_numbers(train):
    assert audit(train("", X, SIGNS, zero_based=True), X, SIGNS)
    K = X @ X.T
    assert audit(train("-t 4", np.c_[1:61, K], SIGNS, zero_based=True), K, SIGNS)


def test_alarms(train):
    assert audit(train("-e 1", X, SIGNS), X, SIGNS).causes[0].code == "stopped-early"
    rows, labels = np.array([[0.1], [0.7], [1.7], [2.3]]) + 1e4, [-1, -1, 1, 1]
    assert audit(train("-t 0 -c 100", rows, labels), rows, labels, C=100).causes[0].code == "float32"
    with pytest.raises(ValueError, match="support vectors are not among these rows"):
        audit(train("", X, SIGNS), 2 * X, SIGNS)


@pytest.mark.parametrize(("name", "flags"), [("heart_scale", "-s 1 -n 0.2"), ("glass.scale", "-c 100")])
def test_real_data(train, data_folder, name, flags):
    rows, labels = load_svmlight_file(data_folder / name)
    assert audit(train(flags, rows.toarray(), labels), rows, labels)
