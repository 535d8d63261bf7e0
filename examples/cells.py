"""Annotate the cells of a new donor, in an AnnData. This needs ``anndata``.

The manual's guide goes through it step by step.
"""

import anndata
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import nx_anisodiff as ad

rng = np.random.default_rng(0)
kind, donor = rng.choice(3, 600, p=[0.55, 0.3, 0.15]), np.arange(600) // 150
rates = np.exp(rng.normal(0, 0.25, (3, 200))[kind] + rng.normal(0, 0.1, (4, 200))[donor])
truth = np.array(["T cell", "B cell", "monocyte"])[kind]

adata = anndata.AnnData(np.log1p(rng.poisson(rates)))
adata.obs["donor"] = pd.Categorical(donor)
adata.obs["cell_type"] = pd.Categorical(np.where(rng.random(600) < 0.25 * (donor < 3), truth, None))
adata.obsm["X_pca"] = PCA(20, random_state=0).fit_transform(adata.X)
adata.obsp["connectivities"] = ad.knn_graph(adata.obsm["X_pca"], k=15, output="scipy")

result = ad.propagate(adata, "cell_type", features="X_pca", groups="donor")
print(result.report().verdict)
print(adata.obs[["cell_type", "prediction", "prediction_confidence"]].tail(3))

right = (adata.obs["prediction"] == truth)[donor == 3]
print(f"{right.mean():.0%} of the last donor's cells are right.")
adata.write_h5ad("annotated.h5ad")
