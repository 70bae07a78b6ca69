"""Loading a pretrained transformer from its hub or a folder."""

from pathlib import Path
from typing import Any

import torch
import transformers

from stc_core.errors import StcError


def load_pretrained(name: str | Path, dtype: torch.dtype, kind: Any = transformers.AutoModel) -> tuple[Any, Any]:
    """The tokenizer and the frozen model. Code in a model's repository is never run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = kind.from_pretrained(name, use_safetensors=True, trust_remote_code=False, dtype=dtype)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise StcError(
            f"Cannot load the model {name}: its first use needs Hugging Face, or a copy in HF_HOME ({reason})"
        ) from error
    return tokenizer, model.eval().requires_grad_(False)
