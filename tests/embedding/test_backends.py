"""The two back ends, with real models."""

import json
import random
import shutil

import numpy as np
import pytest
from samples import ENGLISH, PARAGRAPHS, reference_tokenizer

from memory import embedding
from memory.embedding import cache, hub
from memory.embedding.onnx_backend import Tokenizer
from memory.embedding.torch_backend import Reranker, vetted
from memory.errors import HalflifeError
from memory.settings import BACKENDS

SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["port", "Größe", "缓存", *PARAGRAPHS.values(), " ".join(PARAGRAPHS.values()) * 2]


def test_onnx_agrees_with_sentence_transformers_on_every_text():
    fast, reference = (embedding.load(backend=backend) for backend in BACKENDS)
    cosines = (fast.embed(TEXTS) * reference.embed(TEXTS)).sum(axis=1)
    assert cosines.min() >= 0.99
    assert fast.key == embedding.known_key() != reference.key


def test_vectors_have_unit_length_and_do_not_depend_on_their_batch():
    model = embedding.load()
    texts = [ENGLISH, "", "\ud800\0", "x" * 100_000]
    together = model.embed(texts)
    assert together.dtype == np.float32
    assert np.allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    assert np.array_equal(together, [model.embed_query(text) for text in texts])
    assert model.embed([]).shape == (0, model.dimensions)


def test_the_tokenizer_gives_the_original_ids():
    ours, original = Tokenizer(cache.compiled(build=True) / cache.TOKENIZER), reference_tokenizer()
    chance = random.Random(0)
    alphabet = "".join(PARAGRAPHS.values()) + "🙂\t\r\0ёжик   "
    noise = ["".join(chance.choices(alphabet, k=chance.randrange(80))) for _ in range(300)]
    for text in [*TEXTS, *noise, "a" * 999, " " * 300]:
        assert ours.encode(text, 10_000) == original.encode(text).ids, text


@pytest.fixture
def folder(tmp_path):
    """A model in a folder, as a cloned repository could hold one."""
    return shutil.copytree(hub.fetch(SMALL_MODEL, download=True), tmp_path / "model")


def change(path, edit):
    described = json.loads(path.read_text())
    edit(described)
    path.write_text(json.dumps(described))


def test_a_folder_loads_without_the_code_that_it_names_and_calibrates_itself(folder, tmp_path):
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {"auto_map": {"AutoModel": "mine.Model"}, "_attn_implementation_internal": "mine"}
    change(folder / "config.json", lambda config: config.update(code))
    trust = {"model_args": {"trust_remote_code": True}, "tokenizer_name_or_path": str(tmp_path)}
    change(folder / "sentence_bert_config.json", lambda config: config.update(trust))
    local, known = embedding.load(str(folder)), embedding.load(SMALL_MODEL)
    assert not (tmp_path / "ran").exists()
    assert np.allclose(local.embed_query(ENGLISH), known.embed_query(ENGLISH), atol=1e-5)
    assert local.key != known.key
    assert local.calibration == pytest.approx(known.calibration, abs=0.1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda at: change(
            at / "modules.json", lambda modules: modules[1].update(type="mine.Pooling")
        ),
        lambda at: change(at / "modules.json", lambda modules: modules[1].update(path="../other")),
        lambda at: change(
            at / "config.json", lambda config: config.update(activation_function="os.abort")
        ),
        lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"),
        lambda at: (at / "extra.txt").symlink_to(at.parent / "private.txt"),
        lambda at: (at / "model.safetensors.index.json").write_text(
            '{"weight_map": {"a": "../other.safetensors"}}'
        ),
    ],
)
def test_a_folder_that_reaches_for_code_or_other_files_is_refused(folder, spoil):
    spoil(folder)
    with pytest.raises(HalflifeError, match="Refused"), vetted(folder):
        pass


def test_the_reranker_prefers_the_answer_in_another_language():
    wrong, right = Reranker().logits("Warum schlug der Export fehl?", ["Use tabs.", ENGLISH])
    assert right > wrong + 3


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(HalflifeError, match=r"pip install .*\[sentence-transformers\]"):
        Reranker()
    assert not embedding.status(SMALL_MODEL).ready
