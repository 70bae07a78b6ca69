"""The HTML report and its plots, the judging page, and the HTTP API with its playground."""
