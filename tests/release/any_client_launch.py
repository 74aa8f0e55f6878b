"""Launches the mock as the game, from the home folder that is given. It prints the state that the game reports."""

import json
import sys

from beamngpy import BeamNGpy

bng = BeamNGpy("localhost", int(sys.argv[1]), home=sys.argv[2], user=sys.argv[3])
# Otherwise 1.21.1 and 1.22 run the game once, and then fail on Linux to kill the process that they have waited for.
bng.effective_user = sys.argv[3]
bng.open(**({"deploy": False} if hasattr(bng, "deploy_mod") else {}))
print(json.dumps(bng.get_gamestate()["state"]))
bng.close()
