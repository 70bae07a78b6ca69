"""Given a post or a context, write replies."""
