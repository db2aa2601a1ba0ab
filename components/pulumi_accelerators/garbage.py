"""Holds back Python's garbage collector while many lasting objects are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Imports and resources live until the program ends, so collecting meanwhile only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled and not gc.get_freeze_count():
            # This moves the new objects to the oldest generation, which spares them two collections.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
