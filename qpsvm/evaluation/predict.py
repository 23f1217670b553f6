"""Out-of-fold predictions, with scikit-learn's arguments and results."""

from sklearn.model_selection import cross_val_predict

__all__ = ["cross_val_predict"]
