"""One text pipeline for indexing and querying."""

from indexer.text.folding import fold
from indexer.text.markup import display, names_account, plain, plain_many, reply_key, reply_keys
from indexer.text.pipeline import Pipeline

__all__ = ["Pipeline", "display", "fold", "names_account", "plain", "plain_many", "reply_key", "reply_keys"]
