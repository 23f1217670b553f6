"""Mark SMO homework: first three steps done on paper, and then two programs."""

import math
from pathlib import Path

import numpy as np

import qpsvm

# On paper, with the second step left unclipped.
handed_in = {(2, 3): [0, 2 / 13, 2 / 13], (1, 2): [6 / 13, -4 / 13, 2 / 13], (1, 3): [1 / 4, 0, 1 / 4]}
hard = qpsvm.SVC(kernel="linear", C=math.inf)
trace = qpsvm.trace_smo(hard, *qpsvm.datasets.three_points(), pairs=handed_in)
for step, alpha in zip(trace.steps, handed_in.values(), strict=True):
    mark = "right" if np.allclose(alpha, step.alpha) else f"wrong, α should be {step.alpha.round(4)}"
    print(f"Step {step.number}: {mark}")
print(trace.table())

# In code. Each answer is judged by its own duality gap, and a failure is shrunk to a few rows.
for student in ("careful", "careless"):
    print()
    print(qpsvm.check_solver(f"{Path(__file__).with_name('student_smo.py')}:{student}"))
