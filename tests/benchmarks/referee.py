"""The duality gap of a fitted model, ours or a peer's, by code that shares nothing with the package.

It reads only the attributes that scikit-learn defines, and sums in extended precision where the
problem is small enough.
"""

from itertools import combinations

import numpy as np
import scipy.sparse as sp


def _dense(array):
    return array.toarray() if sp.issparse(array) else np.asarray(array)


def _kernel(params, A, B):
    kind, gamma = params.get("kernel", "linear"), params.get("gamma")
    if kind == "linear":
        return A @ B.T
    if kind == "poly":
        return (gamma * (A @ B.T) + params["coef0"]) ** params["degree"]
    if A.dtype == np.longdouble:
        return np.exp(-gamma * np.array([((B - a) ** 2).sum(axis=1) for a in A]).reshape(len(A), len(B)))
    A, B = A - B.mean(axis=0), B - B.mean(axis=0)
    return np.exp(-gamma * ((A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T))


def _scores(params, X, coef):
    """K @ coef"""
    used = np.flatnonzero(coef)
    if params.get("kernel", "linear") == "linear":
        return X @ (X.T @ coef)
    return np.concatenate(
        [_kernel(params, X[i : i + 500], X[used]) @ coef[used] for i in range(0, len(X), 500)]
    )


def _balanced(coef):
    """Shrink the heavier side until the coefficients sum to zero, which keeps them in their box."""
    up, down = coef[coef > 0].sum(), -coef[coef < 0].sum()
    if up == down:
        return coef
    return np.where(coef > 0, coef * min(1, down / up) if up else 0, coef * min(1, up / down) if down else 0)


def objectives(name, params, X, y, coef, b, w=None):
    """(P, D) of one binary or regression problem. A classifier's y is ±1; `coef` has one entry per row."""
    real = np.longdouble if len(X) <= 500 else np.float64
    X, y, coef = X.astype(real), y.astype(real), coef.astype(real)
    n, C, nu = len(X), params.get("C", 1.0), params.get("nu")
    power = 2 if name.startswith("LS") or params.get("loss", "").startswith("squared") else 1
    C = C / 2 if name.startswith("LS") else C

    def cost(shortfall):
        return C * ((shortfall if name.startswith("LS") else np.maximum(shortfall, 0)) ** power).sum()

    scores = _scores(params, X, coef) if w is None else X @ w.astype(real)
    norm2 = coef @ scores if w is None else w.astype(real) @ w
    f = scores + b

    beta = coef
    if name == "NuSVC":  # undo LIBSVM's division by the margin
        rho = nu * n / np.abs(coef).sum()
        beta, f, norm2 = coef * rho, f * rho, norm2 * rho**2
    if name != "OneClassSVM":
        if power == 1:
            beta = np.clip(beta, -C, C)
        if params.get("fit_intercept", True):
            beta = _balanced(beta)
    unchanged = (
        w is None and name != "NuSVC" and n > 500 and np.abs(beta - coef).max() <= 1e-14 * np.abs(coef).max()
    )
    dual = -(beta @ (scores if unchanged else _scores(params, X, beta))) / 2
    dual -= (beta @ beta) / (4 * C) if power == 2 else 0

    if name == "OneClassSVM":
        return norm2 / 2 + nu * n * b + cost(-f), dual
    if name == "NuSVC":
        return norm2 / 2 - nu * n * rho + cost(rho - y * f), dual
    if name == "NuSVR":
        errors = np.sort(np.abs(y - f))[::-1]
        epsilon = errors[int(nu * n)] if int(nu * n) < n else 0
        return norm2 / 2 + C * nu * n * epsilon + cost(errors - epsilon), dual + y @ beta
    if name.endswith("SVR"):
        epsilon = params.get("epsilon", 0.0)
        return norm2 / 2 + cost(np.abs(y - f) - epsilon), dual + y @ beta - epsilon * np.abs(beta).sum()
    if np.isinf(C):
        smallest = (y * f).min()
        return norm2 / 2 / smallest**2 if smallest > 0 else np.inf, dual + y @ beta
    return norm2 / 2 + cost(1 - y * f), dual + y @ beta


def intervals(model, X, y):
    """(P, D) for each subproblem of a fitted model with a linear, polynomial or RBF kernel."""
    name, params, X = type(model).__name__, model.get_params(), _dense(X)
    if isinstance(params.get("gamma"), str):
        params["gamma"] = 1 / X.shape[1] / ((X.var() or 1 / X.shape[1]) if params["gamma"] == "scale" else 1)
    coef = np.zeros((model.dual_coef_.shape[0], len(X)))
    coef[:, model.support_] = _dense(model.dual_coef_)
    linear = params.get("kernel", "linear") == "linear"
    weights = np.atleast_2d(_dense(model.coef_)) if linear else [None] * len(model.intercept_)
    classes = getattr(model, "classes_", ()) if name.endswith("SVC") else ()
    if len(classes) <= 2:
        targets = np.where(y == classes[1], 1.0, -1.0) if len(classes) else y
        return [objectives(name, params, X, targets, coef[0], model.intercept_[0], weights[0])]
    found = []
    for (i, j), b, w in zip(combinations(range(len(classes)), 2), model.intercept_, weights, strict=True):
        rows = np.flatnonzero((y == classes[i]) | (y == classes[j]))
        first = y[rows] == classes[i]
        pair = np.where(first, coef[j - 1, rows], coef[i, rows])
        found.append(objectives(name, params, X[rows], np.where(first, 1.0, -1.0), pair, b, w))
    return found


def gap(model, X, y):
    """The widest relative duality gap among the model's subproblems."""
    return max(
        float(abs(P - D) / (max(abs(P), abs(D)) or 1)) if np.isfinite(P) else np.inf
        for P, D in intervals(model, X, y)
    )


def confirms(model, X, y):
    """Whether every gap is at most 1e-8, or the optimum is w = 0 with an objective of 0, to rounding."""
    if gap(model, X, y) <= 1e-8:
        return True
    params, X = model.get_params(), _dense(X)
    if type(model).__name__ == "OneClassSVM":
        terms = np.abs(_kernel(params, X, X)).max() * model.dual_coef_.sum() * len(X)
    elif type(model).__name__.endswith("SVR") and np.ptp(model.predict(X)) <= 1e-13 * np.abs(y).max():
        terms = params["C"] * np.abs(y).sum()
    else:
        return False
    return np.abs(intervals(model, X, y)).max() <= 1e-13 * terms
