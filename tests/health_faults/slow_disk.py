"""Paces the storage test's requests, so that its figures do not depend on this machine's disk.

HEALTH_DISK_PACE is the seconds that a request takes. HEALTH_SLOW_DISK names a host on which it
takes five times as long.
"""

import os
import socket
import time

SLOWDOWN = 5


def install():
    slow_host, pace = os.environ.get("HEALTH_SLOW_DISK"), os.environ.get("HEALTH_DISK_PACE")
    if not (slow_host or pace):
        return
    host = os.environ.get("SLURMD_NODENAME") or socket.gethostname().partition(".")[0]
    seconds = float(pace or 0.05) * (SLOWDOWN if host == slow_host else 1)
    os.preadv, os.pwritev = _paced(os.preadv, seconds), _paced(os.pwritev, seconds)


def _paced(request, seconds):
    def paced(*arguments):
        end = time.monotonic() + seconds
        moved = request(*arguments)
        time.sleep(max(end - time.monotonic(), 0))
        return moved

    return paced
