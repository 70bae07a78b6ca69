"""Text, corpus readers, the pair store, search, and saving folders safely."""
