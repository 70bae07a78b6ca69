"""What is withheld: replies that are unfit to show, and replies that do not suit the post."""

from rankers.screens.content import Reason, reasons
from rankers.screens.tact import sympathy

__all__ = ["Reason", "reasons", "sympathy"]
