"""Embed short texts with a public sentence encoder, for encoder.py to distil, unless OUT has their vectors."""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import torch
import wordfreq
from data import Data

from indexer.text import plain_many
from rankers.neural.sentence_encoder import SentenceEncoder
from stc_core.devices import choose_device

TEACHERS = {
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "en": "sentence-transformers/all-MiniLM-L6-v2",
}


def sample(texts, count, longest):
    texts = sorted({text for text in plain_many(texts) if 0 < len(text) <= longest})
    return [texts[at] for at in np.random.default_rng(0).permutation(len(texts))[:count]]


def chinese(data, wordnet):
    posts, comments = zip(*data.weibo_pairs, strict=True)
    clauses = [clause for post in set(posts) for clause in re.split(r"(?<=[。！？!?】；])", post)]
    turns = [turn for dialogue in data.dialogues["zh", "train"] for turn in dialogue[2:]]
    words = [word for word in wordfreq.top_n_list("zh", 36_000) if len(word) <= 4]
    return words, sample(clauses, 70_000, 32) + sample(comments, 35_000, 24) + sample(turns, 25_000, 24)


def english(data, wordnet):
    turns = [turn for dialogue in data.dialogues["en", "train"] for turn in dialogue]
    sentences = [sentence for turn in turns for sentence in re.split(r"(?<=[.?!]) ", turn)]
    entries = [line for file in sorted(wordnet.glob("data.*")) for line in file.read_text().splitlines()]
    glosses = [gloss.strip(' "') for entry in entries if "|" in entry for gloss in entry.split("|")[1].split(";")]
    words = [word for word in wordfreq.top_n_list("en", 34_000) if word.isalnum()]
    return words, sample(sentences, 90_000, 120) + sample(turns, 15_000, 160) + sample(glosses, 110_000, 80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=TEACHERS)
    parser.add_argument("part", choices=("public", "written"))
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"), help="Debian's wordnet-base")
    given = parser.parse_args()
    if given.part == "public":
        words, texts = {"zh": chinese, "en": english}[given.language](given.data, given.wordnet)
    else:
        words, texts = [], sample(given.data.written_texts(given.language), 10**6, 200)
    path = given.out / f"teacher-{given.language}-{given.part}.json"
    listing = json.dumps({"words": plain_many(words), "texts": texts})
    if not path.exists() or path.read_text() != listing:
        vectors = SentenceEncoder(TEACHERS[given.language], choose_device()).embed(words + texts)
        np.save(path.with_suffix(".npy"), vectors.astype(np.float16))
        path.write_text(listing)


if __name__ == "__main__":
    torch.manual_seed(0)
    main()
