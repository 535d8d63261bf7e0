"""The backend against NetworkX's own implementation."""

import logging
import os
import pickle
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms.node_classification import harmonic_function, local_and_global_consistency

import nx_anisodiff as ad
from nx_anisodiff import backend

CENTRALITIES = [nx.pagerank, nx.katz_centrality, nx.eigenvector_centrality]
FUNCTIONS = {f.__name__ for f in (harmonic_function, local_and_global_consistency, *CENTRALITIES)}

centralities = pytest.mark.parametrize("function", CENTRALITIES, ids=lambda f: f.__name__)
both_functions = pytest.mark.parametrize(
    "function", [harmonic_function, local_and_global_consistency], ids=["harmonic", "lgc"]
)


def random_graph(seed, kind=nx.Graph):
    """Shuffled ids, self-loops, repeated edges, isolated nodes, and weights zero or missing."""
    rng = np.random.default_rng(seed)
    G = kind()
    G.add_nodes_from(rng.permutation(80).tolist())
    for u, v in rng.integers(75, size=(130, 2)).tolist() * 2:
        G.add_edge(u, v, **rng.choice([{}, {"weight": 0}, *[{"weight": rng.lognormal()}] * 5]))
    G.add_weighted_edges_from((u, u, 20.0) for u in range(0, 75, 4))
    for node in rng.permutation(80)[:9].tolist():
        G.nodes[node]["label"] = "zyx"[node % 3]
    return G


def labelled_path(n):
    G = nx.path_graph(n)
    nx.set_node_attributes(G, {0: "a", n - 1: "b"}, "label")
    return G


def assert_agrees(function, G, *args, **kwargs):
    ours = function(G, *args, backend="anisodiff", **kwargs)
    theirs = function(G, *args, backend="networkx", **kwargs)
    assert ours == theirs
    assert list(map(type, ours)) == list(map(type, theirs))


def run_python(*arguments, folder=None, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@both_functions
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize("max_iter", [0, 1, 2, 5, 30])
def test_weighted_graphs_get_networkx_answer(function, kind, max_iter):
    for seed in range(5):
        assert_agrees(function, random_graph(seed, kind), max_iter=max_iter)


@both_functions
def test_views_and_frozen_graphs(function):
    G = random_graph(0)
    assert_agrees(function, G.subgraph(range(5, 70)))
    assert_agrees(function, G.subgraph(list(G)[::3]))
    assert_agrees(function, nx.freeze(G))


def test_positional_arguments_and_label_name():
    G = random_graph(1)
    nx.set_node_attributes(G, {3: 1, 9: 2, 20: 3}, "kind")
    assert_agrees(harmonic_function, G, 4, "kind")
    assert_agrees(local_and_global_consistency, G, 0.4, 7, "kind")


@both_functions
@pytest.mark.parametrize("classes", [(1, "B"), (None, "B"), (2, 0.5), (True, False), ("", "x")])
def test_classes_come_back_as_from_networkx(function, classes):
    G = nx.path_graph(5)
    G.add_node("alone")
    nx.set_node_attributes(G, dict(zip((0, 4), classes, strict=True)), "label")
    assert_agrees(function, G)


def test_the_answer_is_the_iterate_and_method_gives_the_limit():
    G = labelled_path(100)
    assert harmonic_function(G, backend="anisodiff").count("a") == 70
    assert harmonic_function(G, backend="anisodiff", method="laplace").count("a") == 50


def test_the_public_networks(data_folder):
    paths = sorted((data_folder / "networks").glob("*.npz"))
    assert paths
    for path in paths:
        with np.load(path) as file:
            truth, edges = file["labels"], file["edges"]
        if truth.max() < 1 or len(edges) > 60_000:  # benchmarks/backend.py checks the large ones
            continue
        G = nx.empty_graph(len(truth))
        G.add_edges_from(edges.tolist())
        shown = np.random.default_rng(0).permutation(np.flatnonzero(truth >= 0))[: len(G) // 20]
        nx.set_node_attributes(G, {int(node): int(truth[node]) for node in shown}, "label")
        assert_agrees(harmonic_function, G)
        assert_agrees(local_and_global_consistency, G)


@both_functions
@pytest.mark.parametrize("method", ["auto", "poisson", "and"])
def test_method_reaches_propagate_and_writes_nothing(function, method):
    G = random_graph(2)
    with pytest.warns(ad.UnreachedWarning):
        expected = ad.propagate(G, "label", method=method, attribute=None).labels
    with pytest.warns(ad.UnreachedWarning):
        assert function(G, backend="anisodiff", method=method) == [expected[node] for node in G]
    assert nx.utils.graphs_equal(G, random_graph(2))


@pytest.mark.parametrize(("given", "alpha"), [({}, 0.9), ({"alpha": 0.99}, 0.99)])
def test_lgc_has_its_own_alpha_unless_one_is_given(given, alpha, monkeypatch):
    def spy(*inputs, **options):
        seen.append(propagate(*inputs, **options))
        return seen[0]

    seen, propagate = [], ad.propagate
    monkeypatch.setattr("nx_anisodiff.api.calls.propagate", spy)
    local_and_global_consistency(labelled_path(4), backend="anisodiff", method="lgc", **given)
    assert seen[0].options["alpha"] == alpha


def test_options_reach_the_method():
    G = nx.karate_club_graph()
    nx.set_node_attributes(G, {11: "a", 33: "b"}, "label")
    answers = []
    for given in {}, {"alpha": 0.3}:
        answers.append(local_and_global_consistency(G, backend="anisodiff", method="lgc", **given))
        expected = ad.propagate(G, "label", method="lgc", **given)
        assert answers[-1] == list(expected.labels.values())
    assert answers[0] != answers[1]
    with pytest.warns(ad.ConvergenceWarning):
        harmonic_function(G, max_iter=1, backend="anisodiff", method="lgc")


@both_functions
def test_weight_names_the_attribute(function):
    G = random_graph(3)
    expected = function(G, backend="networkx")
    for *_, data in G.edges(data=True):
        data["strength"] = data.pop("weight", 1)
    assert function(G, backend="anisodiff", weight="strength") == expected
    assert function(G, backend="anisodiff") != expected


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "laplac"}, "Did you mean 'laplace'"),
        ({"method": "iso", "alpha": 0.5}, "no option 'alpha'"),
        ({"method": "iso", "n_steps": 0}, "n_steps must be"),
        ({"method": "iso", "attribute": "guess"}, "call nx_anisodiff.propagate"),
        ({"n_steps": 5}, "'n_steps'.*pass method="),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        local_and_global_consistency(labelled_path(4), backend="anisodiff", **keywords)


@both_functions
def test_bad_graphs(function):
    for unlabelled in nx.Graph(), nx.path_graph(3):
        with pytest.raises(nx.NetworkXError, match="'label'"):
            function(unlabelled, backend="anisodiff")
    with pytest.raises(nx.NetworkXNotImplemented):
        function(labelled_path(3).to_directed(), backend="anisodiff")
    G = labelled_path(3)
    G.edges[1, 2]["weight"] = -1
    with pytest.raises(ad.AnisodiffError, match=r"Edge \(1, 2\) has weight -1"):
        function(G, backend="anisodiff")


@pytest.mark.parametrize("cache", [{}, None])
def test_changes_between_calls_are_seen_without_a_cache_warning(cache):
    G = labelled_path(3)
    G.__networkx_cache__ = cache
    assert harmonic_function(G, backend="anisodiff") == ["a", "a", "b"]
    G.edges[1, 2]["weight"] = 5
    assert harmonic_function(G, backend="anisodiff") == ["a", "b", "b"]
    G.nodes[2]["label"] = "c"
    assert harmonic_function(G, backend="anisodiff") == ["a", "c", "c"]
    assert b"anisodiff" not in pickle.dumps(G)


@both_functions
def test_backend_priority(function, caplog):
    G = labelled_path(4)
    with nx.config.backend_priority(algos=["anisodiff"]), caplog.at_level(logging.DEBUG):
        assert function(G) == ["a", "a", "b", "b"]
        assert f"Using backend 'anisodiff' for call to '{function.__name__}'" in caplog.text
        assert function(G, method="and") == ["a", "a", "b", "b"]
        assert nx.shortest_path_length(G, 0, 3) == 3


@both_functions
def test_a_priority_for_one_function_leaves_a_negative_weight_to_networkx(function, monkeypatch):
    G = labelled_path(4)
    G.add_edge(0, 2, weight=-0.1)
    monkeypatch.setitem(nx.config.backend_priority, function.__name__, ["anisodiff"])
    assert function(G) == function(G, backend="networkx")


def test_the_environment_variable_selects_the_backend_and_imports_stay_light():
    script = """if True:
        import sys, networkx as nx
        print(sorted(m for m in sys.modules if m.startswith(("nx_anisodiff", "numpy", "scipy"))))
        G = nx.path_graph(4)
        nx.set_node_attributes(G, {0: "a", 3: "b"}, "label")
        print(*nx.node_classification.harmonic_function(G, method="laplace"))
        print("numba" in sys.modules, "sklearn" in sys.modules)
    """
    printed = run_python("-c", script, NETWORKX_BACKEND_PRIORITY="anisodiff").splitlines()
    assert printed == ["['nx_anisodiff', 'nx_anisodiff._info']", "a a b b", "False False"]


@both_functions
def test_networkx_docstring_shows_method(function):
    assert "method : str, optional" in function.__doc__.partition("anisodiff")[2]


def test_no_other_name_in_the_module_passes_for_a_networkx_function():
    dispatched = set(nx.utils.backends._registered_algorithms) & set(dir(backend))
    assert dispatched == FUNCTIONS == set(nx.utils.backends.backend_info["anisodiff"]["functions"])


def test_networkx_own_tests_pass_and_run_the_backend(tmp_path):
    # They would also pass by falling back to NetworkX, so record how the backend's calls ended.
    (tmp_path / "recorder.py").write_text(
        f"""if True:
        from nx_anisodiff import backend

        def recorded(function):
            def call(*args, **kwargs):
                try:
                    result = function(*args, **kwargs)
                except NotImplementedError:
                    print("backend declined", function.__name__)
                    raise
                print("backend answered", function.__name__)
                return result
            return call

        for name in {FUNCTIONS}:
            setattr(backend, name, recorded(getattr(backend, name)))
        """
    )
    printed = run_python(
        *("-m", "pytest", "-s", "-p", "recorder", "-p", "no:cacheprovider", "--pyargs"),
        "networkx.algorithms.tests.test_node_classification",
        "networkx.algorithms.link_analysis.tests.test_pagerank",
        "networkx.algorithms.centrality.tests.test_katz_centrality",
        "networkx.algorithms.centrality.tests.test_eigenvector_centrality",
        folder=tmp_path,
        NETWORKX_TEST_BACKEND="anisodiff",
        NETWORKX_FALLBACK_TO_NX="True",
    )
    assert set(re.findall(r"backend answered (\w+)", printed)) == FUNCTIONS
    assert "backend declined" not in printed
    assert "xfailed" not in printed


def outcome(function, G, backend, **options):
    try:
        return function(G, backend=backend, **options)
    except (nx.NetworkXException, ZeroDivisionError, KeyError, TypeError) as error:
        return type(error)


def same_centrality(function, G, **options):
    """NetworkX's values or its type of error, once the backend is found to give the same."""
    theirs, ours = (outcome(function, G, name, **options) for name in ("networkx", "anisodiff"))
    if isinstance(theirs, dict):
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-14)
        assert [(n, type(x)) for n, x in ours.items()] == [(n, type(x)) for n, x in theirs.items()]
    else:
        assert ours is theirs
    return theirs


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weight", ["weight", None, "absent"])
def test_centralities_are_those_of_networkx(kind, weight):
    G, rng = random_graph(4, kind), np.random.default_rng(0)
    every, other = ({n: rng.random() for n in sorted(G)} for _ in range(2))
    some = {3: 1, 78: 2.5, "stranger": 9}
    calls = [
        (nx.pagerank, {}),
        (nx.pagerank, {"alpha": 0.5, "personalization": some, "tol": 1e-3}),
        (nx.pagerank, {"dangling": some, "nstart": every}),
        (nx.katz_centrality, {"alpha": 0.02}),
        (nx.katz_centrality, {"alpha": 0.02, "beta": every, "nstart": other, "normalized": False}),
        (nx.eigenvector_centrality, {"tol": 1e-3}),
        (nx.eigenvector_centrality, {"tol": 1e-3, "nstart": every}),
    ]
    for function, options in calls:
        found = same_centrality(function, G, weight=weight, **options)
        refused = G.is_multigraph() and function is not nx.pagerank
        assert found is nx.NetworkXNotImplemented if refused else len(found) == len(G)


@centralities
def test_centralities_of_odd_graphs(function):
    signed = nx.complete_graph(5)
    signed.edges[0, 1]["weight"] = -0.5
    signed.add_weighted_edges_from([(5, 0, 1), (5, 1, -1)])  # The weights at node 5 sum to 0.
    opposed = nx.DiGraph([(0, 1, {"weight": 2}), (1, 0, {"weight": 0.5}), (1, 2), (2, 0)])
    huge = nx.Graph([(0, 1, {"weight": 1e200}), (1, 1, {"weight": 1e200})])
    views = (
        opposed.to_undirected(as_view=True),
        opposed.reverse(copy=False),
        signed.subgraph([1, 2]),
    )
    for G in signed, nx.empty_graph(3), nx.Graph([(0, 0)]), *views:
        assert len(same_centrality(function, G, weight="weight")) == len(G)
    same_centrality(function, huge, weight="weight")
    same_centrality(function, nx.Graph())


@centralities
def test_a_centrality_converges_at_the_step_where_networkx_does(function):
    G = nx.karate_club_graph()
    found = [same_centrality(function, G, max_iter=n, tol=1e-3) for n in range(25)]
    assert found[2] is nx.PowerIterationFailedConvergence
    assert isinstance(found[-1], dict)


@pytest.mark.parametrize(
    ("function", "options", "error"),
    [
        (nx.pagerank, {"personalization": {"stranger": 1}}, ZeroDivisionError),
        (nx.katz_centrality, {"alpha": 5}, nx.PowerIterationFailedConvergence),
        (nx.katz_centrality, {"beta": {0: 1}}, nx.NetworkXError),
        (nx.katz_centrality, {"beta": "many"}, nx.NetworkXError),
        (nx.eigenvector_centrality, {"nstart": {0: 0}}, nx.NetworkXError),
        (nx.eigenvector_centrality, {"nstart": {0: 1, 1: -1, 2: 0}}, ZeroDivisionError),
    ],
)
def test_centralities_raise_what_networkx_raises(function, options, error):
    assert same_centrality(function, nx.path_graph(3), **options) is error


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (nx.pagerank, {"weight": "text"}),
        (nx.katz_centrality, {"weight": "complex", "normalized": False}),
        (nx.katz_centrality, {"nstart": {0: 1, 1: 1}}),
        (nx.eigenvector_centrality, {"nstart": {0: 1}}),
    ],
)
def test_what_a_centrality_declines_is_left_to_networkx(function, options):
    G = nx.Graph([(0, 1, {"text": "2", "complex": 1j}), (2, 3)])
    with pytest.raises(NotImplementedError):
        function(G, backend="anisodiff", **options)
    with nx.config.backend_priority(algos=["anisodiff"]):
        assert outcome(function, G, None, **options) == outcome(function, G, "networkx", **options)


@centralities
def test_priority_gives_a_centrality_to_the_backend(function, monkeypatch):
    G = nx.complete_graph(4)
    G.edges[0, 1]["weight"] = -0.5  # which the classifiers would decline
    expected = function(G, weight="weight")
    monkeypatch.setattr(function, "orig_func", None)
    with nx.config.backend_priority(algos=["anisodiff"]):
        assert function(G, weight="weight") == pytest.approx(expected)
        G.edges[0, 1]["weight"] = 1
        assert function(G, weight="weight")[0] != pytest.approx(expected[0])
