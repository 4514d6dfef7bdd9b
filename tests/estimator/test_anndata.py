import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from measures import neighbourhood_hit
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

import sharp

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sharp.LabelWarning")


@pytest.fixture
def cells():
    """Two batches, which only the graph named "corrected" mixes."""
    clean, y = make_blobs(400, 8, centers=3, random_state=0)
    batch = np.arange(400) % 2
    adata = anndata.AnnData(sparse.csr_matrix(np.column_stack([clean, 25.0 * batch])))
    adata.obs["type"], adata.obs["batch"] = np.array(["T", "B", "NK"])[y], batch
    adata.obsm["X_clean"] = clean
    adata.obsp["corrected_connectivities"] = kneighbors_graph(clean, 12)
    adata.uns["corrected"] = {"connectivities_key": "corrected_connectivities", "params": {}}
    return adata


@pytest.mark.parametrize("layout", ["as shipped", "current"])
def test_scanpy_draws_the_result(layout, tmp_path):
    adata = sc.datasets.pbmc68k_reduced()
    if layout == "current":
        sc.pp.neighbors(adata, n_pcs=30, method="gauss", transformer="sklearn")
        adata.write_h5ad(tmp_path / "in.h5ad")
        adata = sc.read_h5ad(tmp_path / "in.h5ad", backed="r")
    model = sharp.project_anndata(adata, "bulk_labels", shape="square")

    np.testing.assert_allclose(adata.obsm["X_sharp"], model.transform(adata.obsm["X_pca"]))
    np.testing.assert_allclose(adata.obsm["X_sharp"], model.transform(adata))
    assert model.n_features_in_ == (30 if layout == "current" else 50)
    assert (adata.obs["sharp_cluster"] == adata.obs["bulk_labels"]).mean() > 0.8
    axes = sc.pl.embedding(adata, "sharp", color="sharp_cluster", show=False)
    drawn = np.sort(axes.collections[0].get_offsets(), axis=0)
    np.testing.assert_allclose(drawn, np.sort(adata.obsm["X_sharp"], axis=0))
    adata.write_h5ad(tmp_path / "out.h5ad")
    assert "X_sharp" in sc.read_h5ad(tmp_path / "out.h5ad").obsm


@pytest.mark.parametrize(
    ("arguments", "mixed"),
    [({}, False), ({"neighbors_key": "corrected"}, True), ({"use_rep": "X_clean"}, True)],
)
def test_the_named_graph_or_representation_is_used(cells, arguments, mixed):
    sharp.project_anndata(cells, "type", key_added="mine", **arguments)
    hit = neighbourhood_hit(cells.obsm["X_mine"], cells.obs["batch"].to_numpy())
    assert hit < 0.65 if mixed else hit > 0.9


def test_the_usual_graph_is_used_unasked(cells):
    cells.uns["neighbors"] = cells.uns["corrected"]
    sharp.project_anndata(cells)
    assert neighbourhood_hit(cells.obsm["X_sharp"], cells.obs["batch"].to_numpy()) < 0.65
    assert cells.obs["sharp_cluster"].cat.categories.tolist() == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groupby": "Type"}, "Did you mean 'type'"),
        ({"use_rep": "clean"}, "Did you mean 'X_clean'"),
        ({"neighbors_key": "correct"}, "Did you mean 'corrected'"),
    ],
)
def test_a_wrong_key_is_named_and_nothing_is_written(cells, arguments, message):
    with pytest.raises(ValueError, match=message):
        sharp.project_anndata(cells, **arguments)
    assert "X_sharp" not in cells.obsm


def test_a_model_takes_an_anndata_with_its_genes_in_any_order_and_keeps_its_colours():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    values = sparse.csr_matrix(random.poisson(random.gamma(1, 5, (3, 20))[y]).astype(float))
    adata = anndata.AnnData(da.from_array(values, (40, -1), asarray=False))
    adata.obs["type"] = pd.Categorical.from_codes(y, [*"TBN"])
    adata.uns["type_colors"] = ["red", "green", "blue"]
    model = sharp.project_anndata(adata, "type", effort=0.2)
    np.testing.assert_allclose(model.transform(adata[:, ::-1]), adata.obsm["X_sharp"])
    assert adata.uns["sharp_cluster_colors"] == adata.uns["type_colors"]
    with pytest.raises(ValueError, match="lacks gene '0'"):
        model.transform(adata[:, 1:])
    with pytest.raises(ValueError, match="project_anndata"):
        sharp.ShaRP().fit(adata)
