"""The declared messages against the client, and against the server."""

import beamngpy
import pytest

from support.catalogue import ROWS, request_types, types_declared_for
from support.drives import car, start


def test_the_client_can_send_nothing_that_is_not_declared_for_its_protocol():
    sent = request_types(beamngpy.__path__[0])
    assert len(sent) > 260 and sent - types_declared_for("v1.27") == set()


@pytest.mark.parametrize("row", [row for row in ROWS if row.support == "refused"], ids=lambda row: row.name)
def test_a_refused_request_gets_the_games_error_with_its_reason(mock, bng, row):
    start(bng, car())
    client = mock.raw() if row.port == "ge" else mock.raw_vehicle(mock.raw(), "ego")
    error, reason = client.ask(row.name)["bngError"].decode(), row.reason
    assert error.startswith("The request was not handled by BeamNG.tech.") and error.endswith(reason)
    assert reason in mock.notices()[0]["message"]
