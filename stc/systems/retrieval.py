from stc.systems.rows import PartKind, System

PARTS: list[PartKind] = []
SYSTEMS: list[System] = []
