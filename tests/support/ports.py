"""Loopback ports for servers that must be told their port before they start."""

import itertools
import os
import random
import socket
from contextlib import suppress

# The system gives ports from 32768 up to every connection, so one of those may be taken before a server that
# starts slowly binds it. These lie below that range, and each pytest worker has its own.
_FIRST, _EACH, _MOST_WORKERS = 20_000, 200, 60
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % _MOST_WORKERS
_OWN = range(_FIRST + _WORKER * _EACH, _FIRST + (_WORKER + 1) * _EACH)
# Two test runs on one machine go through them in different orders.
_PORTS = itertools.cycle(random.Random(os.getpid()).sample(_OWN, _EACH))


def free_port():
    for port in itertools.islice(_PORTS, _EACH):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError(f"no port from {_OWN[0]} to {_OWN[-1]} is free")
