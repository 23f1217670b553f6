import random

import numpy as np
import pytest
from scipy.sparse import csr_array

from qpsvm.io import DataError, LibsvmModel, read_libsvm_model, write_libsvm_model
from qpsvm.kernels import RBF, Linear, Polynomial, Sigmoid

MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
1 1:1 3:2
-1 2:1
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "model").write_bytes(text.encode())
        return read_libsvm_model(tmp_path / "model")

    return read


@pytest.mark.parametrize("text", [MODEL, "\ufeff" + MODEL.replace("\n", " \r\n") + "\r\n"])
def test_decision_value_on_paper(read, text):
    # From the origin, the squared distances are 5 and 1.
    assert read(text).decision_values(csr_array((1, 1))) == pytest.approx(np.exp(-2.5) - np.exp(-0.5) - 0.25)


@pytest.mark.parametrize("seed", range(12))
def test_random_models_read_back_exactly(tmp_path, seed):
    rng = np.random.default_rng(seed)
    k, wild = 2 + seed % 3, lambda *shape: rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape)
    n_support, pairs = rng.integers(1, 4, k), k * (k - 1) // 2
    n = n_support.sum()
    labels = [np.arange(k) - 1.0, np.arange(k) * 1e12, np.array(['a\n"b', "SV", "é:", "1"][:k], object)][
        seed // 4
    ]
    model = LibsvmModel(
        "nu_svc",
        [Linear(), RBF(rng.random()), Polynomial(2, rng.random(), -1 / 3), Sigmoid(0.1, 0.7)][seed % 4],
        csr_array(wild(n, 3) * [1, 0, 1]),
        *(wild(k - 1, n), wild(pairs), labels, n_support, wild(pairs), wild(pairs)),
        feature_names=("x", "y\nz") if seed % 2 else None,
    )
    write_libsvm_model(tmp_path / "model", model)
    back = read_libsvm_model(tmp_path / "model")
    assert (back.vectors != model.vectors).nnz == 0
    for name in vars(model).keys() - {"vectors"}:
        assert np.array_equal(getattr(back, name), getattr(model, name)), name


def test_every_truncation_is_refused(read):
    for length in range(len(MODEL)):
        with pytest.raises(DataError, match=r"cut short|not a model"):
            read(MODEL[:length])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rho 0.25", "rho nan", "not a finite number"),
        ("rho 0.25", "rho 1 2", "2 values, not 1"),
        ("gamma 0.5\n", "", "no line 'gamma'"),
        ("gamma 0.5", "gamma -1", "gamma"),
        ("rbf", "wavelet", "wavelet"),
        ("rbf", "precomputed", "0:serial"),
        ("nr_class 2", "nr_class 2000000000", "nr_class"),
        ("total_sv 2", "total_sv 2000000000", "has 2 support vectors"),
        ("nr_sv 1 1", "nr_sv 3 -1", "add up"),
        ("label 1 -1", "label 1 1", "repeated"),
        ("SV", "probA 1\nSV", "probB"),
        ("SV", "SV {", "names"),
        ("-1 2:1", "-1 2:x", "line 11"),
        ("svm_type c_svc", "solver_type L2R_LR", "not a model file"),
    ],
)
def test_faults_are_named(read, old, new, cause):
    with pytest.raises(DataError, match=cause):
        read(MODEL.replace(old, new))


def mutated(rng):
    pieces = [
        *"0123456789-.: \n",
        "e9",
        "SV",
        "nr_class 1\n",
        "one_class",
        ' {"classes": [1, "a"]}',
        "",
        "",
        "",
    ]
    text = MODEL
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
    return text


def test_a_mutated_file_predicts_or_is_refused(read):
    rng, opened = random.Random(0), 0
    for _ in range(400):
        try:
            model = read(mutated(rng))
        except DataError:
            continue
        opened += 1
        assert model.predictions(model.decision_values(csr_array(np.eye(3)))).shape == (3,)
    assert 0 < opened < 400
