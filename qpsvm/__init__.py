"""Support vector machines, solved exactly and proved.

Names are imported on first use, so that `import qpsvm` costs nothing and a fit by SMO
loads neither CVXPY nor matplotlib. `__init__.pyi` lists them.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
