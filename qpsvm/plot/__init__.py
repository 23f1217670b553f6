"""Pictures, in matplotlib's conventions.

Every function draws on `ax`, or on a new pyplot figure if there is none, and returns the Axes. None
shows a window or changes a global setting. docs/plots.md has an example of each.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
