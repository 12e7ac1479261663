"""A loaded model that is reloaded when another version is promoted."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from medleaf.checkpoints.checkpoint import Checkpoint, Kind
from medleaf.checkpoints.registry import Registry
from medleaf.errors import CheckpointError, NotFoundError

log = logging.getLogger(__name__)
Model = TypeVar("Model")


class ModelReloader(Generic[Model]):
    """Holds the current model of one kind. `refresh` may run in one thread while others use `get`."""

    def __init__(self, registry: Registry, kind: Kind, load: Callable[[Checkpoint], Model]) -> None:
        self.registry = registry
        self.kind: Kind = kind
        self.model: Model | None = None
        self.refusal: str | None = None
        """Why the promoted version is not the one in use."""
        self._load = load
        self._loaded_name: str | None = None
        self._lock = threading.Lock()

    def get(self) -> Model:
        """The model in use, loaded on the first call."""
        return self.refresh() if self.model is None else self.model

    def refresh(self) -> Model:
        """Switch to the promoted version if it is another. If that is unsound, the one in use stays."""
        with self._lock:
            try:
                name = self.registry.current(self.kind)
                if self.model is None or name != self._loaded_name:
                    self.model = self._load(self.registry.open(self.kind, name))
                    self._loaded_name = name
                self.refusal = None
            except (CheckpointError, NotFoundError) as error:
                if self.refusal != str(error):
                    log.error("%s", error)
                self.refusal = str(error)
                if self.model is None:
                    raise CheckpointError(self.refusal) from error
            return self.model
