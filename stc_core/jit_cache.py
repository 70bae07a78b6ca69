"""numba refuses to compile a cached function if it has nowhere to write, as in a read-only container."""

import atexit
import os
import sys
from pathlib import Path


def ensure_writable() -> None:
    """Give it a private folder for this process and its workers, if the install and the home folder are read-only."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path's can raise)
    places = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).parent / "__pycache__", Path(home) / "numba"]
    if any(place and _can_write(Path(place).absolute()) for place in places):
        return
    import tempfile

    folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="stc-numba-")
    atexit.register(_remove, folder, os.getpid())
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _remove(folder: str, owner: int) -> None:
    import shutil

    if owner == os.getpid():  # not in a forked child
        shutil.rmtree(folder, ignore_errors=True)


def _can_write(path: Path) -> bool:
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110 (likewise)
    return nearest.is_dir() and os.access(nearest, os.W_OK)
