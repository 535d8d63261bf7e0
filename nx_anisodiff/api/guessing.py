"""`guess`: a first class for each text, from nothing but the names of the classes."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..adapters.base import as_pandas, is_missing
from ..errors import AnisodiffError, import_extra
from ..linalg.matrices import Floats, divide, softmax, unit_rows

# The logits are this many times the similarities, in their standard deviations.
_SHARPNESS = 2


def guess(
    texts: Any,
    classes: Iterable[Any] | Mapping[Any, str],
    *,
    encoder: Callable[[list[str]], Any] | str | os.PathLike[str],
) -> Any:
    """Score each text for each class by how alike their meanings are, for ``guesses=``.

    Parameters
    ----------
    texts : Series, mapping or sequence
        A text for each node: by node, or in node order. A gap gets no guess.
    classes : list or mapping
        The names of the classes, or a mapping from each class to a description of it.
    encoder : callable, str or path
        A function from a list of texts to an array with a row for each. Or the name or the folder
        of a sentence model, such as ``"sentence-transformers/all-MiniLM-L6-v2"``, which needs the
        ``text`` extra. A name is downloaded from the Hugging Face hub when it is first used.

    Returns
    -------
    pandas.DataFrame
        Indexed as `texts` is, with a column for each class. A row sums to 1, or is NaN.

    Raises
    ------
    AnisodiffError
        If there are fewer than two classes, or the encoder cannot be loaded or used.

    Notes
    -----
    The scores are the softmax of the cosines between a text and the classes. Each class's cosines
    are centred first, since some names are close to every text.

    Examples
    --------
    >>> import nx_anisodiff as ad
    >>> def encoder(texts):
    ...     return [[text.count("cat"), text.count("dog")] for text in texts]
    >>> ad.guess(["a cat", "my dog"], ["cat", "dog"], encoder=encoder).idxmax(axis=1).tolist()
    ['cat', 'dog']
    """
    import pandas as pd

    if isinstance(texts, str) or getattr(texts := as_pandas(texts), "ndim", 1) != 1:
        raise AnisodiffError("texts must hold a text for each node, as one column of a table does.")
    texts = pd.Series(texts, dtype=object)
    names = (
        []
        if isinstance(classes, str)
        else list(classes.keys() if hasattr(classes, "keys") else classes)
    )
    if len(set(names)) != len(names) or len(names) < 2:
        raise AnisodiffError(f"classes must list two or more different classes, got {classes!r}.")
    described: Any = classes if hasattr(classes, "keys") else {}
    meanings = [str(described.get(name) or name).replace("_", " ") for name in names]
    filled = np.array([not is_missing(text) for text in texts], bool)
    if not filled.any():
        raise AnisodiffError("texts holds no text. Give at least one node one.")

    vectors = _encoded(encoder, [*meanings, *map(str, texts[filled])])
    cosines = np.einsum("ik,jk->ij", vectors[len(names) :], vectors[: len(names)])
    # With a few texts, their mean says more about them than about the names.
    cosines -= cosines.sum(axis=0) / (len(cosines) + len(names))
    scores = np.full((len(texts), len(names)), np.nan)
    scores[filled] = softmax(_SHARPNESS * divide(cosines, (cosines - cosines.mean()).std()))
    return pd.DataFrame(scores, texts.index, pd.Index(names, tupleize_cols=False))


def _encoded(encoder: Any, texts: list[str]) -> Floats:
    if isinstance(encoder, str | os.PathLike):
        library = import_extra("sentence_transformers", "text")
        try:
            encoder = library.SentenceTransformer(os.fspath(encoder))
        except (OSError, ValueError) as error:
            raise AnisodiffError(
                f"The sentence model {os.fspath(encoder)!r} cannot be loaded. Check its name, or "
                f"give the folder that holds it. The library said: {str(error)[:300]}"
            ) from error
    if not callable(encode := getattr(encoder, "encode", encoder)):
        raise AnisodiffError(f"encoder must be a function, a name or a folder; got {encoder!r}.")
    vectors = np.array(encode(texts), float)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise AnisodiffError(
            f"The encoder must give a row of finite numbers for each of {len(texts):,} texts, and "
            f"gave the shape {vectors.shape}."
        )
    return unit_rows(vectors)
