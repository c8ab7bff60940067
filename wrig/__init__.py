"""Weighted and indexed grammars: exact, fast artificial languages.

The public names are listed in `__init__.pyi`. Each is imported on first use, so a command loads only its own.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
