"""`guess`: a first class for each text, from nothing but the names of the classes."""

import os
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff.data.adapters.frames import IN_ORDER, as_pandas, is_missing
from nx_anisodiff.data.embedding import dense
from nx_anisodiff.graph.linalg.matrices import Floats, divide, softmax, unit_rows

if TYPE_CHECKING:
    import pandas as pd

# The logits are this many times the similarities, in their standard deviations.
_SHARPNESS = 2


def guess(
    texts: Any,
    classes: Iterable[Hashable] | Mapping[Any, str],
    *,
    encoder: Callable[[list[str]], object] | str | os.PathLike[str],
) -> "pd.DataFrame":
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
        If there is no text, there are fewer than two classes, or the encoder cannot be loaded or
        used.
    ImportError
        If `encoder` is a name or a folder, and the ``text`` extra is not installed.

    Notes
    -----
    The scores are the softmax of the cosines between a text and the classes. Each class's cosines
    are centred first, since some names are close to every text. So pass all the texts in one call.
    The scores rank the classes, and are not the chances of being right.

    Examples
    --------
    >>> import nx_anisodiff as ad
    >>> def encoder(texts):
    ...     return [[text.count("cat"), text.count("dog")] for text in texts]
    >>> ad.guess(["a cat", "my dog"], ["cat", "dog"], encoder=encoder).idxmax(axis=1).tolist()
    ['cat', 'dog']

    A node without a text takes its class from its neighbours:

    >>> texts = {"ann": "a cat", "cy": "my dog"}
    >>> guesses = ad.guess(texts, ["cat", "dog"], encoder=encoder)
    >>> ad.propagate([("ann", "bob"), ("cy", "di")], None, guesses=guesses).labels["di"]
    'dog'
    """
    import pandas as pd

    if isinstance(texts, str) or getattr(texts := as_pandas(texts), "ndim", 1) != 1:
        raise AnisodiffError("texts must hold a text for each node, as one column of a table does.")
    unnamed = not hasattr(texts, "items")
    texts = pd.Series(texts, dtype=object)
    texts = texts.rename_axis(IN_ORDER) if unnamed else texts
    described: Any = classes if hasattr(classes, "keys") else {}
    names = [] if isinstance(classes, str) else list(described.keys()) or list(classes)
    if len(set(names)) != len(names) or len(names) < 2:
        raise AnisodiffError(f"classes must list two or more different classes, got {classes!r}.")
    meanings = [str(described.get(name) or name).replace("_", " ") for name in names]
    filled = np.array([not is_missing(text) for text in texts], bool)
    if not filled.any():
        raise AnisodiffError("texts holds no text. Give at least one node one.")

    encode = _loaded(encoder)
    of_classes = _vectors(encode, meanings)
    of_texts = _vectors(encode, [*map(str, texts[filled])])
    if of_classes.shape[1] != of_texts.shape[1]:
        raise AnisodiffError(
            "The encoder must give rows of the same length for the classes and for the texts. "
            "Fit it beforehand, and pass a function that only transforms."
        )
    cosines = np.einsum("ik,jk->ij", of_texts, of_classes)
    # With a few texts, their mean says more about them than about the names.
    cosines -= cosines.sum(axis=0) / (len(cosines) + len(names))
    scores = np.full((len(texts), len(names)), np.nan)
    scores[filled] = softmax(_SHARPNESS * divide(cosines, (cosines - cosines.mean()).std()))
    return pd.DataFrame(scores, texts.index, pd.Index(names, tupleize_cols=False))


def _loaded(encoder: object) -> Callable[[list[str]], object]:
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
    return encode


def _vectors(encode: Callable[[list[str]], object], texts: list[str]) -> Floats:
    given = dense(encode(texts))
    try:
        vectors = np.array(given, float)
    except (TypeError, ValueError):
        vectors = np.zeros(0)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise AnisodiffError(
            f"The encoder must give a row of finite numbers for each of {len(texts):,} texts, and "
            f"gave {reprlib.repr(given)}."
        )
    return unit_rows(vectors)
