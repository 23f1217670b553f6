"""What every report shares: its text, its HTML and strict JSON."""

import json
import math
from abc import ABC, abstractmethod
from typing import Any

from qpsvm.runtime.tables import Table, as_html, as_text

FAILED = 3  # an exit status apart from 1 and 2, which mean that nothing could be judged


class Report(ABC):
    """Prints in a terminal, and renders in a notebook."""

    @abstractmethod
    def blocks(self) -> list[str | Table]:
        """Its paragraphs and tables."""

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


def json_values(value: Any) -> Any:
    """Strict JSON has no infinity, so a number that is not finite becomes None."""
    if isinstance(value, dict):
        return {key: json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_values(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(record: Any) -> str:
    return json.dumps(json_values(record), indent=2)
