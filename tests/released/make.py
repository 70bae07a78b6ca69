"""Writes workspace.tar.xz. Run it with the code of version 0.1 (commit 2ca5585) first on PYTHONPATH."""

import json
import tarfile
import tempfile
from pathlib import Path

import stc
from indexer.readers import read_topics
from stc.judging import JudgmentStore, pool_replies

sample = Path(stc.__file__).parent / "sample"
labels = {"topics": sample / "train-id-post", "labels": sample / "train-label"}
with tempfile.TemporaryDirectory() as folder:
    ws = stc.index([sample, sample / "dialogues.jsonl"], Path(folder) / "workspace")
    ws.train("R1", settings={"dimensions": 8, "passes": 5})
    ws.train("R4", "hybrid", settings={"dual_dimensions": 8, "dual_pairs": 400}, **labels)
    ws.train("G1", preset="small", settings={"lda_topics": 4, "width": 8, "latent": 4, "epochs": 1})
    ws.train("dawnet", preset="small", settings={"embedding": 8, "width": 8, "vocabulary": 300, "steps": 3})
    posts = read_topics(sample / "test-id-post", "utf-8")
    store = JudgmentStore(ws.path)
    pool_replies(store, [ws.run(sample / "test-id-post", "R2")], posts, depth=1)
    store.record((item.key, "Mei", "2") for item in store.items("graded")[:3])
    contexts = [*([post] for post in posts.values()), ["周末去哪儿玩", "去爬山吧", "会不会很累"]]
    replies = {
        name: [[[reply.id, reply.score] for reply in found] for found in ws.reply_many(contexts, name)]
        for name in ("R1", "R2", "R3", "R4", "R5")
    }
    (Path(folder) / "replies.json").write_text(json.dumps({"contexts": contexts, "replies": replies}))
    with tarfile.open(Path(__file__).with_name("workspace.tar.xz"), "w:xz") as archive:
        for name in ("workspace", "replies.json"):
            archive.add(Path(folder) / name, name)
