from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from threadpoolctl import ThreadpoolController

from nx_anisodiff._utils.threads import one_core


def test_the_last_thread_to_leave_gives_blas_its_threads_back():
    np.eye(2) @ np.eye(2)
    blas = ThreadpoolController().select(user_api="blas")
    before = blas.info()
    with ThreadPoolExecutor(1) as other, ExitStack() as first:
        other.submit(first.enter_context, one_core()).result()
        with one_core():
            other.submit(first.close).result()
            assert {library["num_threads"] for library in blas.info()} == {1}
        assert blas.info() == before
