"""Chinese word segmentation: rjieba, or jieba itself where a user's dictionary or its tags are needed."""

import io
import re
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from stc_core.extras import require_extra

HAN_RUN = re.compile(r"[\u3400-\u9fff]+")


@cache
def jieba_tokenizer(user_dictionary: tuple[str, ...] = ()) -> Any:
    """A private jieba tokenizer, which neither logs nor reads a cache from the shared temp folder."""
    if find_spec("jieba") is None:
        require_extra("formats", "A user dictionary")
    with warnings.catch_warnings(action="ignore"):
        import jieba

    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    tokenizer.load_userdict(io.StringIO("\n".join(user_dictionary)))
    return tokenizer


def segmenter(user_dictionary: tuple[str, ...]) -> Callable[[str], list[str]]:
    if user_dictionary:
        return jieba_tokenizer(user_dictionary).lcut
    import rjieba

    return rjieba.cut
