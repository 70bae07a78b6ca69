import numpy as np

from generator import topics


def test_worker_processes_learn_the_same_topics(shared_workspace, monkeypatch):
    monkeypatch.setattr(topics, "CHUNK", 200)
    settings, learned = topics.LdaSettings(lda_topics=10, lda_passes=1), []
    for threads in "12":
        monkeypatch.setenv("STC_THREADS", threads)
        learned.append(topics.learn_topics(shared_workspace.corpus, settings, 0, None)["counts"])
    np.testing.assert_allclose(*learned, rtol=1e-4)
    unlearned = topics.learn_topics(shared_workspace.corpus, settings, 0, deadline=0)["counts"]
    assert not np.allclose(learned[0], unlearned, rtol=1e-2)
