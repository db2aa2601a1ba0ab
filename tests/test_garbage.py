import gc

import pytest

from pulumi_accelerators.garbage import collection_paused


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_collector_is_left_as_it_was_found_even_after_an_error(was_enabled):
    frozen = gc.get_freeze_count()
    (gc.enable if was_enabled else gc.disable)()
    try:
        with pytest.raises(KeyError, match="False"), collection_paused():
            raise KeyError(gc.isenabled())
        assert (gc.isenabled(), gc.get_freeze_count()) == (was_enabled, frozen)
    finally:
        gc.enable()
