"""A mock BeamNG.tech simulator server. It imports no BeamNGpy, and so suits every release of it."""

from beamng_mock._api import ApiError, IncompleteJournalError, Json
from beamng_mock._process import StartError, binary
from beamng_mock._server import MockServer

__all__ = ["ApiError", "IncompleteJournalError", "Json", "MockServer", "StartError", "binary"]
