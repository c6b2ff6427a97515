"""The built-in embedder beside Hugging Face's tokenizer and ONNX Runtime's own Python interface."""

import json
import os
import random
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from tools.servers import build_folder

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "respool/embedder"
MODEL = INSTALLED / "all-MiniLM-L6-v2"

TEXTS = [
    "My sister keeps bees on the roof of her flat.",
    "WHY isn't the 7:45 train (platform #3) running?!",
    "Refund $1,299.00 to a.b+c@shop.example <today> ^_^ ~ `ok` | 50%",
    "Hyperparameterization is antidisestablishmentarian.",
    "我下个月搬到杭州，想找一间安静的房子。",
    "週末は京都でラーメンを食べたがります",
    "저는 매운 음식을 좋아해요",
    "Zoë's crème brûlée, São Tomé, Ångström, naïve, cafe\u0301",
    "İSTANBUL ΟΔΟΣ Straße ǅ ﬁne Ｗｉｄｅ ½",
    "Я живу в Казани. أحب القهوة मुझे चाय पसंद है ฉันชอบแมว",
    "We won 🎉🎉 with the family👨\u200d👩\u200d👧 in 🇳🇿 ❤\ufe0f",
    "nul\x00l be\x07ll\x1b[0m\ttab\r\nline\x0bfeed\x85next\x7f \ufeffmark soft\xadhyphen \ufffd \ue000",
    "no\xa0break\u2003wide\u2028line\u3000end — “quoted” … ¿qué?",
    "a [SEP] b[MASK]c [cls] [UNK][PAD] [SEP ##ing",
    "",
    " \n\t ",
    "é" * 100 + " " + "x" * 101,
    "word " * 253,
    "word " * 254,
    "word " * 255,
    "The ferry was unaccountably late again. " * 400,
    "猫" * 1000,
]


def probe(texts: list[str], *arguments):
    command = [build_folder() / "tests/embedding_probe", *arguments]
    done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def reference_tokens(texts: list[str], folder: Path = MODEL, max_tokens: int = 256) -> list[list[int]]:
    file = json.loads((folder / "tokenizer.json").read_text())
    file["padding"] = None
    file["truncation"]["max_length"] = max_tokens
    tokenizer = Tokenizer.from_str(json.dumps(file)).compile()
    return [list(tokenizer.encode(text).ids) for text in texts]


def assert_same_tokens(texts: list[str], folder: Path = MODEL, max_tokens: int = 256):
    rows = zip(
        texts, probe(texts, "tokens", folder), reference_tokens(texts, folder, max_tokens), strict=True
    )
    assert [ascii(text) for text, ours, theirs in rows if ours != theirs] == []


def test_tokens_match():
    assert_same_tokens(TEXTS)


def test_tokens_match_on_shuffled_text():
    chance = random.Random(7)
    pieces = [text[at : at + 4] for text in TEXTS for at in range(min(len(text), 60))]
    assert_same_tokens(["".join(chance.choices(pieces, k=12)) for _ in range(2000)])


def test_tokens_match_for_every_long_established_character():
    """The two sides know different versions of Unicode, so this takes what has stood still since 3.2."""
    characters = [
        character
        for character in map(chr, range(0x30000))
        if unicodedata.ucd_3_2_0.category(character) == unicodedata.category(character) not in ("Cn", "Cs")
    ]
    assert len(characters) > 90_000
    assert_same_tokens([f"a{character}b" for character in characters])


@pytest.mark.parametrize(
    "normalizer",
    [
        {"lowercase": False},
        {"strip_accents": False},
        {"lowercase": False, "strip_accents": True},
        {"handle_chinese_chars": False},
    ],
)
def test_a_folder_sets_its_own_normalizer_and_length(tmp_path, normalizer):
    file = json.loads((MODEL / "tokenizer.json").read_text())
    file["normalizer"].update(normalizer)
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 40}')
    (tmp_path / "model.onnx").symlink_to(MODEL / "onnx/model.onnx")
    assert_same_tokens(TEXTS, tmp_path, max_tokens=40)


def test_batched_vectors_match_the_reference_run_on_each_text_alone():
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(MODEL / "onnx/model.onnx")
    expected = []
    for tokens in reference_tokens(TEXTS):
        ids = np.array([tokens])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
        expected.append(mean / np.linalg.norm(mean))

    ours = probe(TEXTS, "vectors", MODEL, INSTALLED / "libonnxruntime.so")
    np.testing.assert_allclose(ours, expected, atol=1e-5)
