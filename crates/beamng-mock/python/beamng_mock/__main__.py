"""`python -m beamng_mock`, for an environment whose scripts are not on the PATH."""

import os
import subprocess
import sys

from beamng_mock import binary

if __name__ == "__main__":
    command = [str(binary()), *sys.argv[1:]]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
