"""`stc judge`: the assessors' page and the organiser's. Nothing that an assessor can call names a run or a system."""

import hmac
import secrets
import threading
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel, Field

from stc.evaluation.items import TextLookup
from stc.judging import JudgmentStore, Selection, export_qrels, summarise
from stc.judging.export import note_download
from stc.judging.items import Item, shuffled
from stc.llm.rubric import LABELS, Mode
from stc.web.guard import Access
from stc.web.server import add_page, guarded_app, run_server
from stc_core.errors import StcError

Short = Annotated[str, Field(max_length=200)]
LABELS_A_PAGE = 50


class Seat(BaseModel):
    assessor: Short
    mode: Mode


class Judgment(Seat):
    item: Short
    label: Short
    previous: Short | None = None  # what an undo puts back
    tab: Short = ""
    serial: int = 0  # counts a tab's calls


class Listing(Seat):
    skip: Annotated[int, Field(ge=0)] = 0


class Choice(BaseModel):
    assessors: Annotated[list[Short], Field(min_length=1)]
    summed: bool = False
    new_only: bool = False


@dataclass
class Session:
    """What one run of the server holds. `stc pool` may change the pools meanwhile."""

    store: JudgmentStore
    first_mode: Mode
    ended: bool = False  # the organiser has seen the systems, so no more labels are taken
    lock: threading.Lock = field(default_factory=threading.Lock)
    _loaded: tuple[object, dict[Mode, dict[str, Item]]] = (None, {})

    def pools(self) -> dict[Mode, dict[str, Item]]:
        if (revision := self.store.revision()) != self._loaded[0]:
            modes = sorted(LABELS, key=lambda mode: mode != self.first_mode)
            pools = {m: {item.key: item for item in shuffled(self.store.items(m)) if item.needs_judging} for m in modes}
            self._loaded = revision, pools
        return self._loaded[1]


def serve_judging(
    store: JudgmentStore, access: Access, port: int, first_mode: Mode, comment_texts: TextLookup | None
) -> None:
    secret = secrets.token_urlsafe(16)
    app = judging_app(store, access, secret, first_mode, comment_texts)
    run_server(app, access, port, {"Results, for the organiser alone": f"results#{secret}"})


def judging_app(
    store: JudgmentStore,
    access: Access,
    secret: str,
    first_mode: Mode = "graded",
    comment_texts: TextLookup | None = None,
) -> FastAPI:
    session = Session(store, first_mode)
    if not any(session.pools().values()):
        raise StcError("nothing is left to judge; give runs with unjudged replies, and their --topics")
    app = guarded_app(access, "judge.html", title="Judging", openapi_url=None)
    add_page(app, "/results", "judge-results.html")
    app.include_router(_assessor_routes(session), prefix="/api")
    app.include_router(_organiser_routes(session, secret, comment_texts), prefix="/api")
    return app


def _shown(item: Item, label: str | None) -> dict[str, Any]:
    return {"key": item.key, "context": item.context, "replies": item.replies, "label": label}


def _assessor_routes(session: Session) -> APIRouter:
    routes, store = APIRouter(), session.store
    serials: dict[str, int] = {}

    def labels_of(seat: Seat) -> dict[str, str]:
        if store.name_of(seat.assessor) in store.models():
            raise StcError(f"{seat.assessor} is a language model's name here; judge under another")
        return store.labels_of(seat.assessor)

    def state(seat: Seat, wanted: str = "") -> dict[str, Any]:
        pools, labels = session.pools(), labels_of(seat)
        mode = seat.mode if pools[seat.mode] else next((mode for mode in pools if pools[mode]), seat.mode)
        pool = pools[mode]
        key = wanted if wanted in pool else next((key for key in pool if key not in labels), None)
        given = ({"item": k, "label": labels[k], "replies": pool[k].replies} for k in reversed(labels) if k in pool)
        last = next(given, None)
        left = {mode: len(pool.keys() - labels.keys()) for mode, pool in pools.items() if pool}
        item = _shown(pool[key], labels.get(key)) if key else None
        return {"mode": mode, "item": item, "total": len(pool), "left": left, "last": last, "ended": session.ended}

    def record(judgment: Judgment, withdraw: bool) -> None:
        """A repeated call changes nothing, and an undo withdraws only the very label that it names."""
        with session.lock:
            if session.ended:
                raise StcError("The organiser has ended the judging.")
            if judgment.serial < serials.get(judgment.tab, 0):  # the page gave up on this call, and made a later one
                return
            serials[judgment.tab] = judgment.serial
            stands = labels_of(judgment).get(judgment.item) == judgment.label
            if stands == withdraw:
                store.record([(judgment.item, judgment.assessor, judgment.previous if withdraw else judgment.label)])

    @routes.get("/pool")
    def describe_pool() -> dict[str, Any]:
        return {"first_mode": session.first_mode}

    @routes.post("/next")
    def resume(seat: Seat) -> dict[str, Any]:
        return state(seat)

    @routes.post("/judge")
    def judge(judgment: Judgment) -> dict[str, Any]:
        record(judgment, withdraw=False)
        return state(judgment)

    @routes.post("/undo")
    def undo(judgment: Judgment) -> dict[str, Any]:
        record(judgment, withdraw=True)
        return state(judgment, judgment.item)

    @routes.post("/labels")
    def own_labels(listing: Listing) -> dict[str, Any]:
        pool, labels = session.pools()[listing.mode], labels_of(listing)
        keys = [key for key in reversed(labels) if key in pool][listing.skip :]
        items = [_shown(pool[key], labels[key]) for key in keys[:LABELS_A_PAGE]]
        return {"items": items, "more": len(keys) > len(items)}

    return routes


def _organiser_routes(session: Session, secret: str, comment_texts: TextLookup | None) -> APIRouter:
    def admit(x_organiser: Annotated[str, Header()] = "") -> None:
        if not hmac.compare_digest(x_organiser.encode(), secret.encode()):
            raise HTTPException(403, "Results are the organiser's. Open the link that `stc judge` last printed.")

    routes, store = APIRouter(dependencies=[Depends(admit)]), session.store

    @routes.get("/summary")
    def summary() -> dict[str, Any]:
        found = summarise(store)
        tables = found.tables() if session.ended else found.blind_tables()
        graders = [row for row in found.assessors if row["mode"] == "graded"]
        earlier = bool(store.earlier_qrels())
        return {"tables": list(map(asdict, tables)), "graders": graders, "earlier": earlier, "ended": session.ended}

    @routes.post("/end")
    def end() -> dict[str, Any]:
        with session.lock:
            session.ended = True
        return summary()

    @routes.post("/export")
    def export(choice: Choice, download: bool = False) -> dict[str, Any]:
        made = export_qrels(store, Selection(choice.assessors, choice.summed, choice.new_only), comment_texts)
        return {"notes": made.notes, "text": note_download(store, made) if download else None}

    return routes
