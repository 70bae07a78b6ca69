"""Seeds that depend on what is asked, never on its place in a batch."""

import hashlib


def seed_of(*parts: object) -> int:
    """A 63-bit seed from numbers and strings, the same in every process."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()) >> 1
