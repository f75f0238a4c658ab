"""derivant serve"""

from __future__ import annotations

import errno
import socket
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from derive import InputError
from derive.message import Message
from reports.server.app import Server

_LAST_PORT = 65535


def serve(options: Namespace, say: Callable[[Message], None]) -> None:
    """Until Ctrl+C."""
    if not options.time_limit > 0:
        raise InputError(Message("page.bad-limit"))
    with _listener(options.port) as listener:
        address = _address(listener.getsockname()[1]) + (f"?lang={options.lang}" if options.lang else "")

        def ready() -> None:
            say(Message("page.serving", address=address))
            if not options.no_browser:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        with suppress(KeyboardInterrupt):
            Server(options.time_limit, ready).run([listener])


def _address(port: int) -> str:
    return f"http://127.0.0.1:{port}/"


def _listener(port: int) -> socket.socket:
    if not 0 <= port <= _LAST_PORT:
        raise InputError(Message("page.bad-port", most=_LAST_PORT))
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(Message("page.port-in-use", port=port, address=_address(port))) from None
        raise InputError(Message("page.cannot-listen", port=port, reason=error.strerror)) from None
    # Otherwise each small part of an answer waits until the last is acknowledged, for up to 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
