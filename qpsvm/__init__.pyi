from . import formulations as formulations
from . import kernels as kernels
from . import plot as plot
from .evaluation.evaluate import evaluate as evaluate

__version__: str
