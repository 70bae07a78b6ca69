import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from stc.evaluation import Entry, Run
from stc.judging import JudgmentStore, pool_replies


def test_a_kill_loses_no_confirmed_judgment(start, tmp_path):
    store = JudgmentStore(tmp_path)
    posts = {f"t{number}": "下雪了" for number in range(200)}
    pool_replies(store, [Run("G", {topic: [Entry(None, "真冷")] for topic in posts})], posts)
    url, server = start("judge", "-w", tmp_path)
    under_way = threading.Event()

    def judge_until_killed(assessor):
        confirmed, seat = {}, {"assessor": assessor, "mode": "graded"}
        with httpx.Client(base_url=url, timeout=300) as client:
            try:
                state = client.post("api/next", json=seat).json()
                while item := state["item"]:
                    label = str(len(confirmed) % 3)
                    state = client.post("api/judge", json={**seat, "item": item["key"], "label": label}).json()
                    confirmed[item["key"]] = label
                    if len(confirmed) == 20:
                        under_way.set()
            except httpx.TransportError:
                return confirmed

    with ThreadPoolExecutor() as pool:
        results = pool.map(judge_until_killed, "abc")
        under_way.wait(300)
        server.kill()
        confirmed = dict(zip("abc", results, strict=True))
    assert sum(map(len, confirmed.values())) >= 20
    for assessor, labels in confirmed.items():
        assert labels.items() <= store.labels_of(assessor).items()
