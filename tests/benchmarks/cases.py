"""The problems that the benchmarks solve."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import MinMaxScaler, StandardScaler


@dataclass
class Case:
    name: str
    X: np.ndarray
    y: np.ndarray
    model: str
    params: dict


def read(folder, name, scaling=None, rows=None):
    """A data set as dense arrays: optionally a seeded sample of it, and "std" or "range" scaled."""
    X, y = datasets.load_svmlight_file(str(folder / name))
    X = X.toarray()
    if rows is not None:
        sample = np.random.default_rng(0).permutation(len(y))[:rows]
        X, y = X[sample], y[sample]
    if scaling:
        X = {"std": StandardScaler(), "range": MinMaxScaler((-1, 1))}[scaling].fit_transform(X)
    return X, y


def exactness_suite(folder, rows=300):
    """9 data sets x 4 kernels x 4 values of C."""
    classification = ["heart_scale", "german.numer", "diabetes", "sonar_scale", "svmguide3", "a1a"]
    regression = ["mpg_scale", "abalone", "pyrim"]
    kernels = [("linear", None), ("linear", "std"), ("poly", "std"), ("rbf", "std")]
    for name, (kernel, scaling) in product(classification + regression, kernels):
        X, y = read(folder, name, scaling, rows)
        for C in (0.01, 1.0, 100.0, 10000.0):
            params = {"kernel": kernel, "C": C, "gamma": 1 / X.shape[1], "coef0": 1.0}
            if name in regression:
                params["epsilon"] = 0.1 * y.std()
            label = f"{name}, {scaling or 'raw'}, {kernel}, C={C:g}"
            yield Case(label, X, y, "SVR" if name in regression else "SVC", params)


# file, scaling, estimator, parameters
SPEED_SUITE = [
    ("heart_scale", None, "SVC", {"C": 1}),
    ("german.numer", "std", "SVC", {"C": 10}),
    ("svmguide1", "range", "SVC", {"C": 2, "gamma": 2}),
    ("spambase", "std", "SVC", {"C": 10}),
    ("a5a", None, "SVC", {"C": 1, "gamma": 0.05}),
    ("phishing", None, "SVC", {"C": 10, "gamma": 0.1}),
    ("letter.scale A-M", None, "SVC", {"C": 10, "gamma": 2}),
    ("a9a", None, "SVC", {"C": 1, "gamma": 0.05}),
    ("german.numer", "std", "SVC", {"kernel": "linear", "C": 1}),
    ("diabetes", "std", "SVC", {"kernel": "poly", "coef0": 1, "C": 100}),
    ("satimage.scale", None, "SVC", {"C": 10, "gamma": 1}),
    ("letter.scale", None, "SVC", {"C": 10, "gamma": 2}),
    ("abalone", "std", "SVR", {"C": 10, "epsilon": 0.5}),
    ("cpusmall", "std", "SVR", {"C": 100, "epsilon": 1}),
    ("spambase", "std", "NuSVC", {"nu": 0.2}),
    ("phishing", None, "OneClassSVM", {"nu": 0.1}),
]

LINEAR_SUITE = [
    ("a9a", None, "LinearSVC", {"loss": "squared_hinge"}),
    ("a9a", None, "LinearSVC", {"loss": "hinge"}),
    ("spambase", "std", "LinearSVC", {"loss": "squared_hinge"}),
    ("spambase", "std", "LinearSVC", {"loss": "hinge"}),
    ("cpusmall", "std", "LinearSVR", {"loss": "epsilon_insensitive"}),
    ("cpusmall", "std", "LinearSVR", {"loss": "squared_epsilon_insensitive"}),
]


def build(folder, suite):
    for name, scaling, model, params in suite:
        file, _, split = name.partition(" ")
        X, y = read(folder, file, scaling)
        if split:
            y = np.where(y <= 13, 1.0, -1.0)
        settings = ", ".join(f"{key}={value}" for key, value in params.items())
        yield Case(f"{name}{', ' + scaling if scaling else ''}: {model}({settings})", X, y, model, params)


UNTUNED_SUITE = [
    ("sonar_scale", None, "SVC", {"C": 10}),
    ("svmguide3", "std", "SVC", {"C": 100}),
    ("w1a", None, "SVC", {"C": 10}),
    ("svmguide2", "std", "SVC", {"C": 3}),
    ("vehicle.scale", None, "SVC", {"C": 100}),
    ("a1a", None, "NuSVC", {"nu": 0.4}),
    ("mg_scale", None, "SVR", {"C": 10, "epsilon": 0.05}),
    ("mpg_scale", None, "NuSVR", {"C": 30}),
]


def untuned_cases(folder):
    """Data that no constant of the solver was chosen on."""
    yield from build(folder, UNTUNED_SUITE)
    yield Case("digits: SVC(C=10)", *datasets.load_digits(return_X_y=True), "SVC", {"C": 10})
    X, y = datasets.make_classification(10_000, 30, n_informative=10, flip_y=0.05, random_state=0)
    yield Case("generated, 10,000 × 30: SVC()", X, y, "SVC", {})
    X, y = datasets.make_classification(4000, 300, n_informative=30, random_state=1)
    yield Case("generated, 4,000 × 300: SVC(C=10)", X, y, "SVC", {"C": 10})
    X, y = datasets.make_friedman1(5000, noise=1, random_state=0)
    yield Case("Friedman 1, 5,000 × 10: SVR(C=10)", X, y, "SVR", {"C": 10})
