"""What one outlier does to a hard margin, and how much of that slack undoes."""

import math

import matplotlib.pyplot as plt

import qpsvm

cases = {
    "Hard margin": (math.inf, qpsvm.datasets.funds()),
    "Hard margin, with the outlier": (math.inf, qpsvm.datasets.funds(outlier=True)),
    "C = 10, with the outlier": (10, qpsvm.datasets.funds(outlier=True)),
}
figure, axes = plt.subplots(1, 3, figsize=(14, 5.5), layout="constrained")
for ax, (title, (C, funds)) in zip(axes, cases.items(), strict=True):
    table = funds.frame()
    X, y = table.drop(columns="rating"), table["rating"]
    svm = qpsvm.SVC(kernel="linear", C=C)
    exact = qpsvm.solve_exact(svm, X, y)
    print(title)
    print(f"  w = ({exact.w[0]}, {exact.w[1]}), b = {exact.b}, objective {exact.objective}")
    print(f"  margin {svm.fit(X, y).margin_:.4f}; the new funds score", end=" ")
    print(*(f"{score:.2f}" for score in funds.new @ svm.coef_[0] + svm.intercept_))
    qpsvm.plot.boundary(svm, X, y, equal=False, ax=ax).set_title(title)
plt.show()
