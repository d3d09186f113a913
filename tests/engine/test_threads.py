import threading

import pytest

from regcheck.core import threads


@pytest.fixture(params=[1, 2, 8], autouse=True)
def cores(request, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: request.param)
    return request.param


def test_results_come_in_order_with_few_in_flight(cores):
    drawn = []
    items = (drawn.append(item) or item for item in range(500))
    for place, result in enumerate(threads.ordered_map(lambda item: item**2, items)):
        assert result == place**2
        assert len(drawn) - place <= threads.QUEUED * cores + threads.MOST_WAITING
    assert len(drawn) == 500


def test_the_earliest_error_is_raised_though_the_caller_meets_a_later_one_first(cores):
    caller, has_failed = threading.current_thread(), threading.Event()

    def fail(item):
        if threading.current_thread() is caller:
            has_failed.set()
        assert has_failed.wait(30)
        raise ValueError(item)

    with pytest.raises(ValueError, match=r"^0$"):
        list(threads.ordered_map(fail, range(100)))
