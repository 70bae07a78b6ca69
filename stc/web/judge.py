"""`stc judge`: the judging page and its calls. No answer names an item's run, system or comment id."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from stc.evaluation.items import TextLookup
from stc.judging import JudgmentStore, export_qrels, summarise
from stc.judging.store import LABELS, Item, Mode, shuffled
from stc.web.guard import Access
from stc.web.server import guarded_app
from stc_core.errors import StcError

Short = Annotated[str, Field(max_length=200)]


class Seat(BaseModel):
    assessor: Short
    mode: Mode


class Judgment(Seat):
    item: Short
    label: Short


def judging_app(
    store: JudgmentStore, access: Access, first_mode: Mode = "graded", comment_texts: TextLookup | None = None
) -> FastAPI:
    app = guarded_app(access, "judge.html", title="Judging", openapi_url=None)
    pools: dict[Mode, dict[str, Item]] = {}

    def load_pools() -> None:
        for mode in sorted(LABELS, key=lambda mode: mode != first_mode):
            pools[mode] = {item.key: item for item in shuffled(store.items(mode)) if item.needs_judging}

    def judged_by(seat: Seat) -> dict[str, str]:
        return {key: label for key, label in store.labels_of(seat.assessor).items() if key in pools[seat.mode]}

    def state(seat: Seat, shown: str | None = None) -> dict[str, Any]:
        pool, judged = pools[seat.mode], judged_by(seat)
        key = shown or next((key for key in pool if key not in judged), None)
        item = key and {"key": key, "context": pool[key].context, "replies": pool[key].replies}
        return {"item": item, "judged": len(judged), "total": len(pool), "last": next(reversed(judged.values()), None)}

    load_pools()
    if not any(pools.values()):
        raise StcError("nothing is left to judge; give runs with unjudged replies, and their --topics")

    @app.get("/api/pool")
    def describe_pool() -> dict[str, Any]:
        load_pools()  # `stc pool` may have added to it
        assessors = sorted({name for given in store.labels().values() for name in given})
        return {"modes": {mode: len(pool) for mode, pool in pools.items() if pool}, "assessors": assessors}

    @app.post("/api/next")
    def resume(seat: Seat) -> dict[str, Any]:
        return state(seat)

    @app.post("/api/judge")
    def judge(judgment: Judgment) -> dict[str, Any]:
        store.record([(judgment.item, judgment.assessor, judgment.label)])
        return state(judgment)

    @app.post("/api/undo")
    def undo(seat: Seat) -> dict[str, Any]:
        last = next(reversed(judged_by(seat)), None)
        if last is not None:
            store.record([(last, seat.assessor, None)])
        return state(seat, last)

    @app.get("/api/summary")
    def summary() -> list[dict[str, Any]]:
        return [asdict(table) for table in summarise(store).tables()]

    @app.get("/api/qrels")
    def qrels(assessor: Annotated[list[str] | None, Query()] = None, summed: bool = False) -> PlainTextResponse:
        return PlainTextResponse(str(export_qrels(store, assessor or (), summed, comment_texts)))

    return app
