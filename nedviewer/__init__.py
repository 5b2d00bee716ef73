"""New Event Detection from Python. The calls take and return pandas objects."""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so that the command line starts without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
