from .common.errors import BadInput as BadInput
from .common.errors import Diverged as Diverged
from .pseudo_labels.model.data import Source as Source
from .pseudo_labels.model.labelers import FlipLabeler as FlipLabeler
from .pseudo_labels.model.labelers import LinearLabeler as LinearLabeler
from .pseudo_labels.model.results import Result as Result
from .pseudo_labels.model.setting import Setting as Setting
from .pseudo_labels.model.simulation import simulate as simulate
