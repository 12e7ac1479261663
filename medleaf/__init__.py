"""MeSH indexing and chest X-ray captions, with no server needed."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from medleaf.article import Article
from medleaf.errors import MedleafError

if TYPE_CHECKING:
    from medleaf.captions.captioner import Captioner
    from medleaf.tagger.tagger import Tagger

__all__ = ["Article", "Captioner", "MedleafError", "Tagger"]

# On CUDA, torch would compile some matrix products with Triton, which needs a C compiler. It reads this on import.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")

_NEED_TORCH = {"Tagger": "medleaf.tagger.tagger", "Captioner": "medleaf.captions.captioner"}


def __getattr__(name: str) -> Any:
    """Import a model class on first use, so that `medleaf --help` does not wait for torch."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module 'medleaf' has no attribute {name!r}")
    return getattr(import_module(_NEED_TORCH[name]), name)
