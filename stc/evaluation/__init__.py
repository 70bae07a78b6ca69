"""Run files, judgments, the task's three measures, and tests of significance."""

from stc.evaluation.checking import check_run
from stc.evaluation.comparison import Comparison, compare
from stc.evaluation.qrels import Label, Qrels, labelled_replies
from stc.evaluation.report import Report, evaluate
from stc.evaluation.runs import Entry, Run
from stc.evaluation.selection import SelectionReport
from stc.evaluation.trec import export_trec

__all__ = [
    "Comparison",
    "Entry",
    "Label",
    "Qrels",
    "Report",
    "Run",
    "SelectionReport",
    "check_run",
    "compare",
    "evaluate",
    "export_trec",
    "labelled_replies",
]
