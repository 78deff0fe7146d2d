"""Refuses a release of ADK that the services are not known to work with. Import it before anything of ADK's.

The session service relies on private attributes of ADK's `Context`. Where they differ, parallel writes could be lost.
"""

from importlib.metadata import PackageNotFoundError, version

# The same range as the `adk` extra's.
FIRST, LAST = 11, 17
NEEDED = f"google-adk>=2.{FIRST},<2.{LAST + 1}"

try:
    found = version("google-adk")
except PackageNotFoundError:
    found = "none"
if not found.startswith(tuple(f"2.{minor}." for minor in range(FIRST, LAST + 1))):
    raise ImportError(f'coslate.adk needs {NEEDED}, and found {found}. Run: pip install "{NEEDED}"')
