"""Describe the backend to NetworkX. Every ``import networkx`` runs this, so it imports nothing."""


def get_info() -> dict[str, object]:
    """What NetworkX shows under "Backends" in the docstrings of its functions."""
    classifier = {
        "additional_docs": "Returns NetworkX's own answer, unless `method` is given.",
        "additional_parameters": {
            "method : str, optional": (
                'Run a method of ``nx_anisodiff.propagate`` instead, such as "auto", "laplace", '
                '"poisson" or "and". A node that no label reaches then gets None.'
            ),
            "weight : str or None, optional": (
                'The edge attribute that holds the weights, by default "weight".'
            ),
            "**options": "With `method`, further keywords of ``nx_anisodiff.propagate``.",
        },
    }
    centrality = {"additional_docs": "Returns NetworkX's own answer, up to rounding."}
    return {
        "backend_name": "anisodiff",
        "project": "nx-anisodiff",
        "package": "nx_anisodiff",
        "short_summary": "Node classification and centrality by diffusion.",
        "functions": {
            "eigenvector_centrality": centrality,
            "harmonic_function": classifier,
            "katz_centrality": centrality,
            "local_and_global_consistency": classifier,
            "pagerank": centrality,
        },
    }
