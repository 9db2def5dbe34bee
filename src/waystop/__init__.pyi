from .core.errors import WaystopError as WaystopError
from .core.version import __version__ as __version__
from .reading.diaries import read_diary as read_diary
from .reading.fixes import read as read
from .reading.labels import read_labels as read_labels
from .reading.sites import read_sites as read_sites
from .simulation.fleet import simulate as simulate
