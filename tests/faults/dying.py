"""`python dying.py LOG ARGUMENT…`: Seatrial, killed at the first stage that is not yet in LOG."""

import os
import signal
import sys
from pathlib import Path

from seatrial.cli.main import main
from seatrial.core import events


def die(event):
    if event.stage not in log.read_text().splitlines():
        log.write_text(f"{log.read_text()}{event.stage}\n")
        os.kill(os.getpid(), signal.SIGKILL)


log = Path(sys.argv.pop(1))
with events.listen(die):
    sys.exit(main())
