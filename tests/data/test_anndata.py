"""An AnnData is its graph of neighbours and its tables, and takes the answer into ``obs``."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import planted

import nx_anisodiff as ad

anndata = pytest.importorskip("anndata")

TYPES = np.array(["B", "NK", "T"])


def cells(seed=0):
    """150 cells of three types, of which the first 30 are annotated; and every cell's type."""
    W, _, truth = planted(150, seed=seed, p_in=0.15, p_out=0.02)
    X = np.eye(3, 8)[truth] * 2 + np.random.default_rng(seed).normal(size=(150, 8))
    obs = pd.DataFrame(index=[f"cell-{seed}-{i}" for i in range(150)])
    obs["type"] = pd.Categorical(np.where(np.arange(150) < 30, TYPES[truth], None))
    obs["donor"], obs["size"] = np.arange(150) // 3 % 5, X[:, 0]
    graphs = {"connectivities": sparse.csr_matrix(W)}
    return anndata.AnnData(X, obs, obsm={"X_pca": X[:, :4].copy()}, obsp=graphs), TYPES[truth]


@pytest.mark.parametrize("features", [None, "X_pca", "X", ["size"]])
def test_it_gives_what_its_parts_give(features):
    adata, truth = cells()
    table = adata.obs[["size"]].reset_index(drop=True)
    parts = {"None": None, "X_pca": adata.obsm["X_pca"], "X": adata.X}.get(str(features), table)
    expected = ad.propagate(
        adata.obsp["connectivities"], dict(enumerate(truth[:30])), features=parts
    )
    result = ad.propagate(adata, "type", features=features)
    assert result.nodes == adata.obs_names.tolist()
    np.testing.assert_allclose(result.scores, expected.scores, atol=1e-6)
    assert np.mean(adata.obs["prediction"] == truth) > 0.8


def test_the_answers_of_every_job_survive_a_file(tmp_path):
    adata, truth = cells()
    names, before = adata.obs_names, adata.obs.copy()
    classes = ad.propagate(adata, "type", method="laplace", attribute="kind")
    sizes = ad.regress(adata, adata.obs["size"][:40], method="laplace", attribute="filled")
    ad.tag(adata, {names[0]: {"x", "y"}, names[1]: {"y"}}, method="laplace", attribute="tags")
    ranking = ad.rank(adata, names[truth == "T"][:5], method="pagerank", attribute="like_T")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    obs = anndata.read_h5ad(tmp_path / "cells.h5ad").obs
    pd.testing.assert_frame_equal(obs[before.columns], before)
    assert obs["kind"].dtype == "category"
    assert obs["kind"].to_dict() == classes.labels
    np.testing.assert_array_equal(obs.filter(like="kind_score_"), classes.scores)
    np.testing.assert_array_equal(obs["filled"], sizes.values)
    np.testing.assert_array_equal(obs["like_T"], ranking.scores)
    assert obs["tags"].iloc[0] == "x|y"


@pytest.mark.parametrize("X", [np.asarray, sparse.csr_matrix])
def test_a_file_that_is_not_read_into_memory_serves(X, tmp_path):
    adata, _ = cells()
    adata.X = X(adata.X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    found, expected = (ad.propagate(G, "type", features="X", method="lgc") for G in (backed, adata))
    backed.file.close()
    np.testing.assert_array_equal(found.scores, expected.scores)


def test_a_second_call_removes_the_scores_of_the_first():
    adata, _ = cells()
    ad.propagate(adata, "type", method="laplace")
    ad.propagate(adata, dict(zip(adata.obs_names[:2], "xy", strict=True)), method="laplace")
    scores = adata.obs.filter(like="_score_").columns.tolist()
    assert scores == ["prediction_score_x", "prediction_score_y"]


def test_a_view_is_answered_and_its_parent_left_alone():
    adata, truth = cells()
    ad.propagate(part := adata[:120], "type", method="poisson")
    assert np.mean(part.obs["prediction"] == truth[:120]) > 0.8
    assert "prediction" not in adata.obs


def test_weight_names_another_graph():
    adata, _ = cells()
    adata.obsp["spatial"] = W = cells(1)[0].obsp["connectivities"]
    found = ad.propagate(adata, "type", weight="spatial", method="laplace")
    expected = ad.propagate(W, adata.obs["type"].tolist(), method="laplace")
    np.testing.assert_array_equal(found.scores, expected.scores)


def test_a_prepared_one_reads_obs_afresh_and_writes_to_it():
    adata, truth = cells()
    expected = ad.propagate(adata, "type", features="X_pca", attribute=None)
    prepared = ad.prepare(adata, features="X_pca")
    adata.obsm["X_pca"][:] = 0
    adata.obs["later"] = adata.obs.pop("type")
    np.testing.assert_array_equal(ad.propagate(prepared, "later").scores, expected.scores)
    assert adata.obs["prediction"].to_dict() == expected.labels
    adata.obs["old"] = truth
    assert np.mean([*ad.propagate(prepared, None, guesses="old").labels.values()] == truth) > 0.8


def test_a_saved_model_annotates_other_cells_and_reports(tmp_path):
    result = ad.propagate(cells()[0], "type", features="X_pca", groups="donor")
    result.model.save(tmp_path / "types.anisodiff")
    other, truth = cells(1)
    later = ad.load(tmp_path / "types.anisodiff").predict(other)
    assert np.mean(other.obs["prediction"] == truth) > 0.8
    assert result.report().accuracy > 0.8
    assert later.explain(other.obs_names[40]).prediction == other.obs["prediction"].iloc[40]
    result.report().to_html(tmp_path / "report.html")
    assert "NK" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": "kind"}, "'kind'"),
        ({"features": "X_umap"}, r"'X_umap'.*\['X_pca'\]"),
        ({"weight": "spatial"}, "'spatial'"),
        ({"write_scores": "vector"}, "obs cannot hold vectors"),
        ({"attribute": "type"}, "would overwrite 'type'"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(arguments, message):
    adata, _ = cells()
    before = adata.obs.copy()
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(adata, **{"labels": "type", "method": "laplace"} | arguments)
    pd.testing.assert_frame_equal(adata.obs, before)


def test_what_is_missing_from_the_object_is_named():
    adata, _ = cells()
    adata.X = None
    with pytest.raises(ad.AnisodiffError, match="'X', which this AnnData does not hold"):
        ad.propagate(adata, "type", features="X")
    del adata.obsp["connectivities"]
    with pytest.raises(ad.AnisodiffError, match=r"scanpy\.pp\.neighbors"):
        ad.propagate(adata, "type")
    adata.obs_names = ["twin"] * 150
    with pytest.raises(ad.AnisodiffError, match="Two cells are called 'twin'"):
        ad.propagate(adata, "type")


def test_a_model_answers_for_only_some_cells():
    model, (adata, truth) = ad.propagate(cells()[0], "type", features="X_pca").model, cells(1)
    asked = adata.obs_names[[140, 60]]
    result = model.predict(adata, "type", features="X_pca", only=asked)
    assert list(result.labels.values()) == truth[[140, 60]].tolist()
    assert adata.obs["prediction"].dropna().to_dict() == result.labels


@pytest.mark.parametrize("key", ["X", "counts"])
@pytest.mark.parametrize("more", [[], ["size"]])
def test_genes_are_matched_by_their_names(key, more, tmp_path):
    adata, _ = cells()
    adata.var_names, adata.layers["counts"] = [*"abcdefgh"], sparse.csr_matrix(adata.X)
    result = ad.propagate(adata, "type", features=[key, *more])
    result.model.save(tmp_path / "m")
    model = ad.load(tmp_path / "m")
    again = model.predict(adata[:, [*"hgfedcba"]].copy(), "type")
    np.testing.assert_allclose(again.scores, result.scores, atol=1e-5)
    with pytest.raises(
        ad.AnisodiffError, match=r"lacks the column 'a' and 1 more, such as \['b'\]"
    ):
        model.predict(adata[:, 2:].copy(), "type")


def test_clusters_that_are_numbered_are_categories():
    adata, truth = cells()
    adata.obs["leiden"] = pd.Categorical([{"B": "0", "NK": "2", "T": "1"}[name] for name in truth])
    [column] = ad.propagate(adata, "type", features=["leiden"]).model._schema.encoder.columns
    assert (column.kind, column.vocabulary) == ("category", ["0", "1", "2"])


@pytest.mark.parametrize("features", ["table", ["table", "size"], ["X_pca", "donor"]])
def test_a_model_finds_the_keys_of_obsm_again(features):
    adata, _ = cells()
    adata.obsm["table"] = pd.DataFrame(adata.X[:, :3], adata.obs_names, [*"pqr"])
    result = ad.propagate(adata, "type", features=features)
    adata.obsm["table"] = adata.obsm["table"][[*"rqp"]]
    np.testing.assert_allclose(result.model.predict(adata, "type").scores, result.scores, atol=1e-5)


def test_a_view_of_a_backed_one_is_read_but_cannot_be_written(tmp_path):
    cells()[0].write_h5ad(tmp_path / "cells.h5ad")
    view = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")[:120]
    with pytest.raises(ad.AnisodiffError, match=r"backed by a file.*to_memory\(\)"):
        ad.propagate(view, "type", features="X")
    ours, right = (
        ad.propagate(G, "type", features="X", attribute=None) for G in (view, view.to_memory())
    )
    np.testing.assert_array_equal(ours.scores, right.scores)
