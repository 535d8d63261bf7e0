"""Describe the backend to NetworkX. Every ``import networkx`` runs this, so it imports nothing."""


def get_info() -> dict[str, object]:
    """What NetworkX shows under "Backends" in the docstrings of the two functions."""
    function = {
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
    return {
        "backend_name": "anisodiff",
        "project": "nx-anisodiff",
        "package": "nx_anisodiff",
        "short_summary": "Node classification by label diffusion.",
        "functions": {"harmonic_function": function, "local_and_global_consistency": function},
    }
