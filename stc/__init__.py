"""Short text conversation: retrieve or generate replies, write NTCIR runs and score them."""
