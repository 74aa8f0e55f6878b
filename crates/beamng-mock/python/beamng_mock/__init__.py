"""A mock BeamNG.tech simulator server.

`MockServer` (`_server`) starts the server's binary as a child process (`_process`), and drives it through its HTTP API
(`_api`). The fixtures in `pytest_plugin` keep such servers for a test session. Importing this package does not import
BeamNGpy, so the package works with every release of that client.
"""

from beamng_mock._api import ApiError, IncompleteJournalError, Json
from beamng_mock._process import StartError, binary
from beamng_mock._server import MockServer

__all__ = ["ApiError", "IncompleteJournalError", "Json", "MockServer", "StartError", "binary"]
