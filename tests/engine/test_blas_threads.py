"""The caller's BLAS is left as it was found."""

import pytest
from threadpoolctl import ThreadpoolController

from regcheck.core.options import Options
from regcheck.executors.local import Threads
from regcheck.readers import open_table


def test_passes_that_overlap_restore_the_threads(healthy, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    blas = ThreadpoolController().select(user_api="blas")
    if not blas.lib_controllers:
        pytest.skip("this BLAS has no threads to set")

    def threads():
        return {library.num_threads for library in blas.lib_controllers}

    with blas.limit(limits=2):
        first, second = (Threads(open_table(healthy(), Options())).stream(["a"], repr, 10) for _ in range(2))
        next(first), next(second), list(first)
        assert threads() == {1}
        list(second)
        assert threads() == {2}
