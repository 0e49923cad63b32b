"""How a scenario points at a column of a data file."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .fields import Count, Section, key_error


class Heading(Section):
    """A column's name, or its position counted from 1."""

    name: str | None = None
    position: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_bare_name_or_position(cls, written: object) -> object:
        if isinstance(written, str):
            return {"name": written}
        if type(written) is int:
            return {"position": written}
        if not isinstance(written, dict | Heading):
            raise ValueError("Expected a column's name in quotes, its position or a table of keys.")
        if isinstance(written, dict) and type(number := written.get("name")) is int:
            message = f"A name must be text in quotes. To count columns, write position = {number}."
            raise key_error("name", message)
        return written

    @model_validator(mode="after")
    def _require_one_way_to_find_it(self) -> Self:
        if (self.name is None) == (self.position is None):
            raise ValueError("Give exactly one of name and position.")
        return self

    @property
    def label(self) -> str:
        """The name or the position, as an error message gives it."""
        return f"position {self.position}" if self.position else repr(self.name)


class Column(Heading):
    """A column of a file. In a column of numbers, a 1 stands for `scale` times `unit`."""

    unit: str | None = None
    scale: float | None = Field(default=None, gt=0)


Mapped = Column | Literal[False] | None  # false ignores a column that the file has
