"""Refuses a release of ADK that the services are not known to work with. Import it before anything of ADK's.

The session service relies on private attributes of ADK's `Context`. Where they differ, parallel writes could be lost.
"""

from .._adapter import require

require("coslate.adk", "google-adk", "2.11", "2.18")
