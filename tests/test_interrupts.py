import signal

import pytest

from pycnn.support.interrupts import STOP_SIGNALS, stopping_as_by_ctrl_c, uninterrupted


def test_a_signal_in_a_nested_block_waits_for_the_outer_one():
    reached = []
    with stopping_as_by_ctrl_c():
        before = [signal.getsignal(number) for number in STOP_SIGNALS]
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            with uninterrupted():
                signal.raise_signal(signal.SIGTERM)
                reached.append("inner")
            reached.append("outer")
        assert [signal.getsignal(number) for number in STOP_SIGNALS] == before
    assert reached == ["inner", "outer"]
