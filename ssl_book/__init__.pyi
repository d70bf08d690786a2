from .common.errors import BadInput as BadInput
from .common.errors import Diverged as Diverged
