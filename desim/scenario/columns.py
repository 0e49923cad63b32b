"""How a scenario points at a column of a data file."""

from typing import Literal

from pydantic import Field, model_validator

from . import units
from .fields import Section


class Column(Section):
    """A column's name and, for numbers, what 1 in it stands for: `scale` x `unit`."""

    name: str
    unit: str | None = None
    scale: float | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _allow_a_bare_name(cls, written: object) -> object:
        return {"name": written} if isinstance(written, str) else written

    def factor(self, dimension: units.Dimension) -> float:
        """What turns the column's numbers into SI units. Raises ValueError with the remedy."""
        if self.unit is None and self.scale is None and "" not in dimension.units:
            unit = next(iter(dimension.units))
            raise ValueError(f'Give its unit, as in {{ name = "{self.name}", unit = "{unit}" }}.')
        return (self.scale or 1.0) * (dimension.parse(f"1 {self.unit}") if self.unit else 1.0)


Mapped = Column | Literal[False] | None  # false ignores a column that the file has
