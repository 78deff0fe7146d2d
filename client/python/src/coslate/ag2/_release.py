"""Refuses a release that the adapter does not work with. Import it before anything of the framework's."""

from .._adapter import require
from ..errors import UnsupportedFrameworkError

HINT = (
    "ag2 1.0 and later is another API. The classic one goes on in the package autogen, whose 0.14 works too. "
    "For autogen_agentchat, use coslate.autogen."
)

try:
    require("coslate.ag2", "autogen", "0.14", "0.15")
except UnsupportedFrameworkError:
    try:
        require("coslate.ag2", "ag2", "0.14", "0.15", hint=HINT)
    except UnsupportedFrameworkError as error:
        raise error from None
