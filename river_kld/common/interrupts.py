"""Puts off Ctrl-C, for work that cannot be left half done."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A library whose import is cut short stays broken for the rest of the process."""
    handler = signal.getsignal(signal.SIGINT)
    # Only the main thread is interrupted, and only by a handler that is written in Python.
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    received: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(signal.SIGINT, None)
