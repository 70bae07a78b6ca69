"""Short text conversation: retrieve or generate replies, write NTCIR runs and score them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stc.shadowing import check_not_hidden
from stc_core.errors import StcError
from stc_core.version import VERSION

if TYPE_CHECKING:
    from stc.evaluation import Qrels, Run, compare, evaluate
    from stc.indexing import index
    from stc.selecting import select
    from stc.sweeping import sweep
    from stc.systems.custom import System
    from stc.systems.spec import File
    from stc.workspace import Workspace
    from stc_core.protocols import Replies, Reply

__all__ = [
    "Qrels",
    "Replies",
    "Reply",
    "Run",
    "StcError",
    "System",
    "Workspace",
    "compare",
    "evaluate",
    "index",
    "open",
    "select",
    "sweep",
]
__version__ = VERSION

# Imported on first use, so that `import stc` is instant.
_HOMES = {
    **dict.fromkeys(["Replies", "Reply"], "stc_core.protocols"),
    "System": "stc.systems.custom",
    "Workspace": "stc.workspace",
    "index": "stc.indexing",
    "select": "stc.selecting",
    "sweep": "stc.sweeping",
    **dict.fromkeys(["Qrels", "Run", "compare", "evaluate"], "stc.evaluation"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stc' has no attribute {name!r}")
    check_not_hidden()
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def open(workspace: "File | None" = None, **server: Any) -> "Workspace":
    """Open a workspace. One on a server takes `user`, `password`, `api_key` and `ca_file`, or the environment's."""
    check_not_hidden()
    from stc.workspace import Workspace

    if not server:
        return Workspace(workspace)
    from indexer.server import ServerOptions

    return Workspace(workspace, ServerOptions(**server))
