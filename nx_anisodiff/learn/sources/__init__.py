"""Source: data and some labels in, named columns of evidence out.

A new kind of evidence is one function, and one line in `SOURCES`. They run in this order.
"""

from nx_anisodiff.data.tasks import Classes, Numbers, Positives, Tags

from . import diffusions, edges, likeness, neighbourhood, priors, regressions
from .base import GUESS, PRIOR, Evidence, Fold, Source, View

__all__ = ["SOURCES", "Evidence", "Fold", "Source", "View"]

_CLASSES, _AMOUNTS, _ALL = (Classes,), (Numbers, Tags), (Classes, Numbers, Tags)

#: A saved model names its sources by these keys.
SOURCES = {
    "guesses": Source(diffusions.outside_guesses, priors.guesses, _CLASSES),
    "diffusion": Source(diffusions.along_edges, priors.edges_alone, _CLASSES, spreads=True),
    "and": Source(diffusions.anisotropic, priors.with_edges, (Numbers,), spreads=True),
    "sharpened": Source(diffusions.sharpened, priors.sharpened, _CLASSES, spreads=True),
    "flattened": Source(diffusions.flattened, priors.flattened, _CLASSES, spreads=True),
    "clusters": Source(diffusions.clusters, priors.clusters, _CLASSES, (PRIOR,), spreads=True),
    "fused": Source(diffusions.fused, priors.both_by_similarity, _CLASSES, spreads=True),
    "harmonic": Source(diffusions.harmonic, priors.numbers_along_edges, _AMOUNTS, spreads=True),
    "fused harmonic": Source(
        diffusions.fused_harmonic, priors.numbers_by_similarity, _AMOUNTS, spreads=True
    ),
    "smoothed": Source(regressions.smoothed_and_diffused, priors.both_by_regression, _CLASSES),
    "similar": Source(regressions.similar_features, priors.similar_features, _CLASSES),
    "own": Source(regressions.own_features, priors.features_alone, _CLASSES, pointwise=True),
    "own amounts": Source(regressions.own_features, priors.with_features, _AMOUNTS, pointwise=True),
    "telling": Source(regressions.telling_columns, priors.with_measurements, _ALL, pointwise=True),
    "centres": Source(regressions.class_centres, priors.centres, _CLASSES, pointwise=True),
    "words": Source(regressions.every_word, priors.with_many_words, _ALL, pointwise=True),
    "labels": Source(neighbourhood.labels_nearby, priors.with_edges, _ALL, spreads=True),
    "structure": Source(neighbourhood.structure, priors.with_edges, _ALL),
    "triangles": Source(neighbourhood.triangles, priors.with_triangles, _ALL),
    "features": Source(neighbourhood.features_nearby, priors.with_features, _ALL, pointwise=True),
    "edge summaries": Source(edges.summed_up, priors.with_edge_columns, _ALL),
    "telling edges": Source(edges.telling_edges, priors.with_kinds_of_edges, _ALL, spreads=True),
    "every type": Source(edges.every_type, priors.with_many_types, _ALL),
    "joins": Source(regressions.through_joins, priors.with_joins, _ALL),
    "links": Source(regressions.links, priors.with_edges, _ALL, spreads=True),
    "place": Source(regressions.place, priors.with_edges, (Tags,), spreads=True),
    "nearby": Source(regressions.nearby_features, priors.with_both, _ALL),
    "guesses nearby": Source(regressions.guesses_nearby, priors.with_edges, _ALL, (GUESS,)),
    "rounds": Source(
        neighbourhood.further_rounds, priors.with_rounds, _ALL, (PRIOR, GUESS), calibrated=True
    ),
    "discriminant": Source(likeness.discriminant, lambda *_: 2, (Positives,)),
    "closeness": Source(likeness.closeness, lambda *_: 1, (Positives,), spreads=True),
}
