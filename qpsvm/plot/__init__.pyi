from .grid import grid_contours as grid_contours
from .scores import predicted_against_observed as predicted_against_observed
from .scores import roc_curves as roc_curves
from .smo import smo_animation as smo_animation
from .smo import smo_progress as smo_progress
from .smo import smo_step as smo_step
