import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401  (loads BLAS)
import pytest

from gliomap.segmentation.parallel import _controller, each_meanwhile, single_threaded_blas


def blas_threads():
    return {library["num_threads"] for library in _controller().select(user_api="blas").info()}


def set_blas_threads(count):
    """From a thread that ends, since no other may change the limit while that one lives."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_controller().limit, limits=count, user_api="blas").result()


@pytest.fixture
def before():
    usual = max(blas_threads(), default=1)
    set_blas_threads(2)
    if max(counts := blas_threads(), default=1) == 1:
        pytest.skip("BLAS cannot have more threads here.")
    yield counts
    set_blas_threads(usual)


def test_the_limit_lasts_until_the_last_of_overlapping_threads_leaves(before):
    meanwhile = []
    entered, may_leave = threading.Event(), threading.Event()

    @single_threaded_blas()
    def second():
        entered.set()
        may_leave.wait(30)
        meanwhile.append(blas_threads())

    thread = threading.Thread(target=second)
    with single_threaded_blas():
        thread.start()
        assert entered.wait(30)
    may_leave.set()
    thread.join()
    assert (meanwhile, blas_threads()) == ([{1}], before)


def test_an_error_lifts_the_limit(before):
    with pytest.raises(KeyError), single_threaded_blas():
        raise KeyError
    assert blas_threads() == before


def test_an_error_in_the_block_drops_the_items_that_have_not_begun():
    begun, never = [], threading.Event()

    def slow(item):
        begun.append(item)
        never.wait(0.05)

    with pytest.raises(KeyError), each_meanwhile(slow, range(100)):
        raise KeyError
    assert len(begun) < 100
