"""Add what you know to the primal: a higher return must never count against a fund.

With the outlier, the hard margin gives the return a negative weight. One constraint forbids that.
"""

import math

import qpsvm

X, y = qpsvm.datasets.funds(outlier=True)
program = qpsvm.formulate(qpsvm.SVC(kernel="linear", C=math.inf), X, y, form="primal")

free = program.solve()
held = program.with_constraints(return_helps=program["w"][1] >= 0).solve()

for name, outcome in {"as it is": free, "constrained": held}.items():
    w = "({:.4f}, {:z.4f})".format(*outcome["w"])
    print(f"{name:<12} w = {w}, objective {outcome.objective:.4f}, optimal: {outcome.optimal}")

# A multiplier is a price: the rate at which the objective rises as its constraint is tightened.
price = float(held["return_helps"])
tighter = program.with_constraints(program["w"][1] >= 0.001).solve()
print(f"The constraint's multiplier is {price:.1f}.")
print(f"Tightening it by 0.001 costs {(tighter.objective - held.objective) / 0.001:.1f} per unit.")
