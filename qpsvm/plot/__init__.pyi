from .grid import grid_contours as grid_contours
from .scores import predicted_against_observed as predicted_against_observed
from .scores import roc_curves as roc_curves
