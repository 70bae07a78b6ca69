"""The matching features of R4 and R5."""
