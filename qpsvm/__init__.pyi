from . import formulations as formulations
from . import kernels as kernels
from . import plot as plot

__version__: str
