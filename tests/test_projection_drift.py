import numpy as np

from qpsvm import SVC
from qpsvm.certificate import project


def test_drift_in_one_multiplier_does_not_make_every_row_a_support_vector():
    y = np.repeat([1.0, -1.0], 20)
    problem = SVC(C=0.01).plan(np.c_[np.arange(40.0)], y).problem(0)
    for drift in np.linspace(1e-15, 1e-14, 50):
        alpha = np.tile(np.repeat([0.01, 0.0], 10), 2)
        alpha[0] -= drift
        assert np.count_nonzero(project(problem, alpha)) == 20
