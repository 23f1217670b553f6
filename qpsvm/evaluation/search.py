"""Grid search, with scikit-learn's arguments and results."""

from sklearn import model_selection


class GridSearchCV(model_selection.GridSearchCV):
    """Score every point of a grid by cross-validation, and refit the best."""
