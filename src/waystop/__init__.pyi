from .core.errors import WaystopError as WaystopError
from .core.version import __version__ as __version__
