"""The catalogue against the client, and against the server."""

import beamngpy
import pytest

from support.catalogue import KNOWN_TYPES, ROWS, request_types
from support.drives import car, start


def test_the_client_can_send_nothing_that_the_catalogue_lacks():
    sent = request_types(beamngpy.__path__[0])
    assert len(sent) > 260 and sent - KNOWN_TYPES == set()


@pytest.mark.parametrize("row", [row for row in ROWS if row[2] == "refused"], ids=lambda row: row[0])
def test_a_refused_request_gets_the_games_error_with_its_reason(mock, bng, row):
    start(bng, car())
    client = mock.raw() if row[1] == "ge" else mock.raw_vehicle(mock.raw(), "ego")
    error, reason = client.ask(row[0])["bngError"].decode(), " ".join(row[row.index("#") + 1 :])
    assert error.startswith("The request was not handled by BeamNG.tech.") and error.endswith(reason)
    assert reason in mock.notices()[0]["message"]
