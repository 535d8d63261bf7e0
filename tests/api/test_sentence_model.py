"""`guess` with a real sentence model, which is downloaded once. It needs the ``text`` extra."""

import numpy as np
import pytest

import nx_anisodiff as ad

pytestmark = pytest.mark.filterwarnings("ignore")  # the libraries' own
library = pytest.importorskip("sentence_transformers")

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: No text holds the name of its class.
TEXTS = {
    "The striker scored twice in the final": "sport",
    "She won the marathon in record time": "sport",
    "Simmer the onions in butter, and add salt": "cooking",
    "Bake the dough for forty minutes": "cooking",
    "The telescope found a distant galaxy": "astronomy",
    "Jupiter has dozens of moons": "astronomy",
}


def test_a_name_a_folder_and_a_loaded_model_all_sort_texts_by_meaning(tmp_path):
    classes = sorted(set(TEXTS.values()))
    by_name = ad.guess(list(TEXTS), classes, encoder=MODEL)
    assert by_name.idxmax(axis=1).tolist() == list(TEXTS.values())
    model = library.SentenceTransformer(MODEL)
    model.save(str(tmp_path))
    for encoder in tmp_path, model:
        np.testing.assert_allclose(ad.guess(list(TEXTS), classes, encoder=encoder), by_name, 1e-4)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ad.AnisodiffError, match=f"{tmp_path.name}.* cannot be loaded"):
        ad.guess(list(TEXTS), ["sport", "cooking"], encoder=tmp_path)
