"""The named systems, and the trained parts that they are made of."""
