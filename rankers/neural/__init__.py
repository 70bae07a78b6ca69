"""hybrid-large's pretrained transformers. They need the extra `pretrained`."""
