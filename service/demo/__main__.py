import os
import signal
import sys

from bearingwatch.service.demo.sender import run
from bearingwatch.service.errors import ClientError

signal.signal(signal.SIGINT, signal.SIG_DFL)
try:
    run(os.environ["BEARINGWATCH_URL"], os.environ["BEARINGWATCH_ADMIN_TOKEN"], float(sys.argv[1]))
except ClientError as error:
    sys.exit(f"bearingwatch: the simulated plant stopped: {error}")
