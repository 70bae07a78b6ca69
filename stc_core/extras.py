"""The optional installs, and the error for a missing one."""

from functools import cache
from importlib.util import find_spec

from stc_core.errors import StcError

MODULES = {
    "generate": ("torch", "safetensors"),
    "pretrained": ("torch", "transformers"),
    "formats": ("arro3", "jieba"),
    "llm": ("openai",),
    "reports": ("matplotlib", "sacrebleu"),
    "elasticsearch": ("elastic_transport",),
}


@cache
def has_extra(extra: str | None) -> bool:
    return extra is None or all(map(find_spec, MODULES[extra]))


def require_extra(extra: str | None, what: str) -> None:
    if not has_extra(extra):
        raise StcError(f"{what} needs the extra `{extra}`: run `pip install 'stc-hybrid[{extra}]'`.")
