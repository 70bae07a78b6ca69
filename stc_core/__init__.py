"""What every other package stands on: protocols, errors, ragged arrays, saved parts, devices and the trainer."""

from stc_core.jit_cache import ensure_writable

ensure_writable()
