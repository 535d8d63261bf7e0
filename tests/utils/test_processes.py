"""Threads, forks, signals, imports and memory: what only a process of its own can show."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nx_anisodiff as ad

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and resource limits")

PRELUDE = """
import sys
import numpy as np
from scipy import sparse
import nx_anisodiff as ad

def random_graph(n, degree=10):
    ends = np.random.default_rng(0).integers(n, size=(2, n * degree))
    return sparse.csr_array((np.ones(n * degree), ends), (n, n))

LABELS = {node: node % 3 for node in range(12)}
"""


def python(script, prelude=PRELUDE, **environment):
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_small_call_imports_nothing_heavy(method):
    features = "[[n] for n in G]" if method == "lnp" else None
    loaded = python(f"""
        import networkx as nx
        G = nx.karate_club_graph()
        ad.propagate(G, {{n: G.nodes[n]["club"] for n in range(0, 34, 7)}}, method="{method}",
                     features={features})
        print(*sys.modules)
    """).split()
    assert not {"numba", "sklearn", "faiss", "igraph", "pandas", "matplotlib"} & set(loaded)


def test_the_hash_seed_changes_nothing():
    script = """
        import networkx as nx
        G = nx.les_miserables_graph()
        labels = {node: ["x", 1, (2,)][i % 3] for i, node in enumerate(list(G)[::6])}
        ad.propagate(G, labels, features={node: [len(node), G.degree[node]] for node in G})
        print(G.nodes(data=True))
    """
    assert python(script, PYTHONHASHSEED="1") == python(script, PYTHONHASHSEED="2")


def test_threads_and_forks_get_the_same_answer():
    python("""
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor

        W, X = random_graph(8000), np.random.default_rng(0).random((8000, 40))

        def call(method):
            features = X if method == "auto" else None
            return ad.propagate(W, dict(enumerate("abc")), method=method, features=features).scores

        methods = ["laplace", "and", "auto"]
        expected = list(map(call, methods))
        with ThreadPoolExecutor(3) as pool:
            assert np.array_equal(list(pool.map(call, methods)), expected)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert np.array_equal(pool.map(call, methods), expected)
    """)


def test_one_job_keeps_the_work_on_one_thread():
    elsewhere, here = python("""
        import time

        W = random_graph(40_000)
        ad.propagate(W, LABELS)
        time.sleep(0.5)  # BLAS threads spin for a while after they start
        everywhere, here = time.process_time(), time.thread_time()
        ad.propagate(W, LABELS, n_jobs=1)
        here = time.thread_time() - here
        print(time.process_time() - everywhere - here, here)
    """).split()
    assert float(elsewhere) < 0.05 * float(here)


def test_ctrl_c_stops_a_solve_that_would_never_end():
    assert "stopped" in python("""
        import os, signal, threading

        W = random_graph(40_000)
        ad.propagate(W, LABELS, method="and")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            ad.propagate(W, LABELS, method="and", n_steps=10**12)
        except KeyboardInterrupt:
            print("stopped")
    """)


def test_a_star_of_100_000_leaves_needs_no_two_hop_product():
    peak = python("""
        import networkx as nx

        for method in "and", "auto":
            result = ad.propagate(nx.star_graph(100_000), {1: "a", 2: "a", 3: "b"}, method=method)
            assert None not in result.labels.values()
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """)
    assert int(peak) < 1_000_000  # kB


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("ad.propagate(random_graph(50_000), np.linspace(0, 1, 50_000))", "1,000"),
        ("ad.propagate(sparse.eye_array(10**6), dict(enumerate(range(501))))", "500,000,000"),
        ("ad.propagate(nx.path_graph(200_000), dict(enumerate(range(501))))", "100,000,000"),
        ("ad.propagate(sparse.diags_array([1e-300, 1e300], offsets=1), {0: 0})", "400 orders"),
        ("ad.knn_graph(np.zeros((100_000, 2)), k=50_000)", "200,000,000"),
    ],
)
def test_a_limit_is_refused_before_memory_runs_out(call, limit):
    script = f"""
        import resource
        import networkx as nx

        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        try:
            {call}
        except ad.AnisodiffError as error:
            print(error)
    """
    assert limit in python(script, OPENBLAS_NUM_THREADS="1")


KERNEL = """
    from nx_anisodiff.graph.linalg.engine import fastest_engine
    print(fastest_engine().components(sparse.csr_array(np.eye(3))))
    from nx_anisodiff.graph.linalg import kernels
    print(sum(kernels.components.stats.cache_hits.values()))
"""


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_of_kernels_is_mended(tmp_path, suffix):
    python(KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: 40 * (suffix == "nbc")])
    for hits in 0, 1:
        assert python(KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == f"[0 1 2]\n{hits}\n"


def test_kernels_that_were_filed_under_each_others_types_are_not_run(tmp_path):
    script = """
        from nx_anisodiff.graph.linalg.engine import fastest_engine
        for dtype in np.float32, np.float64:
            print(fastest_engine().row_sums(sparse.csr_array(np.ones((2, 3), dtype))))
    """
    python(script, NUMBA_CACHE_DIR=str(tmp_path))
    first, second = tmp_path.rglob("*.nbc")
    second.write_bytes(first.read_bytes())
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)) == "[3. 3.]\n" * 2


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    no_room = """
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
    sys.dont_write_bytecode = True
    """
    assert python(no_room + KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == "[0 1 2]\n0\n"


@pytest.mark.slow
def test_a_change_to_the_intrinsics_alone_compiles_the_kernels_again(tmp_path):
    package = shutil.copytree(
        Path(ad.__file__).parent,
        tmp_path / "nx_anisodiff",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    prelude = f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + PRELUDE
    assert [python(KERNEL, prelude)[-2] for _ in range(2)] == ["0", "1"]
    with open(package / "graph" / "linalg" / "simd.py", "a") as file:
        file.write("# another release\n")
    assert python(KERNEL, prelude)[-2] == "0"


def test_numba_may_be_switched_off():
    script = "print(ad.propagate(random_graph(8000), LABELS, method='and', n_steps=25).converged)"
    assert python(script, NUMBA_DISABLE_JIT="1") == "True\n"
