"""Given a post and candidates, score them."""
