"""The embedded index: exact BM25 over memory-mapped postings."""
