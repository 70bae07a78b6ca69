"""Language models behind an OpenAI-style endpoint or batch files: the client, and what we ask them."""
