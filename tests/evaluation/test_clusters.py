"""The same results from worker processes: joblib's own, and a Dask cluster on this machine."""

import os
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qpsvm
from qpsvm import SVC, GridSearchCV

distributed = pytest.importorskip("distributed")

GRID = {"C": [0.1, 10], "gamma": [0.01, 0.1, 1]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def results(X, y):
    return np.concatenate(
        [
            GridSearchCV(SVC(), [GRID, {"max_iter": [10_000]}], cv=3)
            .fit(X, y)
            .cv_results_["mean_test_score"],
            qpsvm.cross_val_predict(SVC(gamma=0.1), X, y, cv=LeaveOneOut(), method="decision_function"),
            qpsvm.evaluate(SVC(), X, y, folds=3).predictions.decision.dropna(),
        ]
    )


def test_a_cluster_gives_the_same_results(client, two_classes):
    expected = results(*two_classes)
    with joblib.parallel_config(backend="dask"):
        assert_allclose(results(*two_classes), expected, atol=1e-9)


@pytest.mark.parametrize("model", [SVC(), SVC(max_iter=10_000)], ids=["shared", "plain"])
def test_a_search_outlives_a_worker(model, client, two_classes, tmp_path):
    client.wait_for_workers(2)
    parent, folder = os.getpid(), str(tmp_path)

    def step(X):
        """Note the process, and end the first worker that gets here."""
        if os.getpid() != parent:
            Path(folder, str(os.getpid())).touch()
            try:
                Path(folder, "lost").touch(exist_ok=False)
            except FileExistsError:
                return X
            os._exit(1)
        return X

    grid = {f"svc__{name}": values for name, values in GRID.items()}
    search = GridSearchCV(make_pipeline(FunctionTransformer(step), model), grid, cv=3)
    expected = search.fit(*two_classes).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        search.fit(*two_classes)
    assert (tmp_path / "lost").exists()
    assert len(list(tmp_path.glob("[0-9]*"))) >= 2
    assert search.optimal_.all()
    assert_allclose(search.cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize("backend", ["loky", "threading", "sequential"])
def test_other_backends(backend, two_classes):
    expected = results(*two_classes)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert_allclose(results(*two_classes), expected, atol=1e-9)
