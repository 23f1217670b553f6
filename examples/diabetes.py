"""Linear and kernel SVR on scikit-learn's diabetes data, scored on rows that they were not fitted to.

C and ε are in the units of the target, which ranges from 25 to 346: the default C = 1 is far too timid.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm

X, y = load_diabetes(return_X_y=True, scaled=False)
# Inside a pipeline, the scaler learns from each fold's training rows alone.
models = {
    "linear": make_pipeline(StandardScaler(), qpsvm.SVR(kernel="linear", C=10, epsilon=20)),
    "RBF, defaults": make_pipeline(StandardScaler(), qpsvm.SVR()),
    "RBF": make_pipeline(StandardScaler(), qpsvm.SVR(C=100, gamma=0.02, epsilon=20)),
}
report = qpsvm.evaluate(models, X, y, folds=5)
print(report)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
qpsvm.plot.predicted_against_observed(report, ax=left)
qpsvm.plot.tube(models["RBF"].fit(X, y), X, y, ax=right)
plt.show()
