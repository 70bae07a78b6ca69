"""The dual encoder as a part: the model, the posts' vectors, a search over the comments, and the echo counts."""

from pathlib import Path
from typing import Any

import numpy as np

from indexer.corpus import Corpus
from rankers.catalogue import Catalogue
from rankers.dual_encoder import DualEncoder
from rankers.echoes import Echoes, count_echoes
from rankers.neighbours import Neighbours, build_neighbours, from_bytes, save_vectors
from stc_core.parts import Part


def build_latent(
    corpus: Corpus, catalogue: Catalogue, encoder: DualEncoder, folder: Path, exact_limit: int, seed: int
) -> dict[str, Any]:
    def embed_posts(rows: np.ndarray) -> np.ndarray:
        return encoder.embed(corpus.store.texts("post", rows))

    def embed_comments(entries: np.ndarray) -> np.ndarray:
        return encoder.embed(corpus.store.texts("comment", catalogue.rows[entries]))

    encoder.save(folder)
    count_echoes(corpus, encoder.grams, folder, seed)
    save_vectors(folder / "post_vectors.npy", np.arange(corpus.counts["post"]), embed_posts)
    search = build_neighbours(folder, np.flatnonzero(catalogue.offerable), embed_comments, exact_limit)
    return {"grams": len(encoder.grams), "dimensions": encoder.table.shape[1], "search": search}


class Latent:
    def __init__(self, part: Part) -> None:
        self.encoder = DualEncoder.open(part.folder)
        self.neighbours = Neighbours(part.folder, part.facts["search"])
        self.word_echoes = Echoes.open(part.folder, "word_echoes")
        self.gram_echoes = Echoes.open(part.folder, "gram_echoes")
        self._post_codes = part.array("post_vectors")

    def post_vectors(self, rows: np.ndarray) -> np.ndarray:
        return from_bytes(self._post_codes[rows])
