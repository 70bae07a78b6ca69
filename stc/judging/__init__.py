"""Getting replies judged: pools, sheets, a model as the assessor, the store of judgments, and what comes out of it."""

from stc.judging.export import Selection, export_qrels, save_export
from stc.judging.items import Item
from stc.judging.model_judge import judge_by_model
from stc.judging.pooling import pool_pairs, pool_replies
from stc.judging.results import summarise
from stc.judging.sheets import read_sheet, write_sheet
from stc.judging.store import JudgmentStore

__all__ = [
    "Item",
    "JudgmentStore",
    "Selection",
    "export_qrels",
    "judge_by_model",
    "pool_pairs",
    "pool_replies",
    "read_sheet",
    "save_export",
    "summarise",
    "write_sheet",
]
