"""Getting replies judged: pools, sheets, the store of judgments, and what comes out of it."""

from stc.judging.pooling import pool_pairs, pool_replies
from stc.judging.results import export_qrels, summarise
from stc.judging.sheets import read_sheet, write_sheet
from stc.judging.store import Item, JudgmentStore

__all__ = [
    "Item",
    "JudgmentStore",
    "export_qrels",
    "pool_pairs",
    "pool_replies",
    "read_sheet",
    "summarise",
    "write_sheet",
]
