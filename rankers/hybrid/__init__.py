"""The default system's own stages: its bundled encoder, its candidates, and a ranker for each kind of corpus."""
