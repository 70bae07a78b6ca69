"""Multi-turn models: DAWnet, and its baselines SEQ2SEQ, HRED and VHRED."""
