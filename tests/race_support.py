"""Records the programs of programs/races under a schedule that the test decides."""
import os
import signal
import subprocess
import time
from pathlib import Path

SETTLING_SECONDS = 0.3


def record_in_order(calltrace: Path, trace: Path, argv: list[str], order: str,
                    env: dict[str, str] | None = None) -> None:
    """Each digit of `order` lets that worker, 1 or 2, run to its next gate.

    After a "!" the workers are let go all at once, and the run is ended if it hangs.
    """
    (first, to_first), (second, to_second), (from_ready, ready) = os.pipe(), os.pipe(), os.pipe()
    passed = (first, second, ready)
    with subprocess.Popen([calltrace, "record", "-o", trace, "--seed", "1", "--", *argv,
                           *map(str, passed)], cwd=trace.parent, pass_fds=passed,
                          env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        os.close(ready)
        os.read(from_ready, 1)
        os.read(from_ready, 1)
        for worker in order.removesuffix("!"):
            os.write(to_first if worker == "1" else to_second, b".")
            os.read(from_ready, 1)
        if order.endswith("!"):
            os.write(to_first, b".")
            os.write(to_second, b".")
            time.sleep(SETTLING_SECONDS)
            recorder.send_signal(signal.SIGTERM)
    for descriptor in first, to_first, second, to_second, from_ready:
        os.close(descriptor)
