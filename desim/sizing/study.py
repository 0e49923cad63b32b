"""What `size` is asked: an experiment's designs, with the requirements that they must meet."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..experiments.definition import Experiment
from ..scenario.fields import AnyCase, OneOrMore, key_error


class Study(Experiment):
    """An experiment with requirements. `budget` and `incident` are numbers of tasks."""

    require: Annotated[tuple[str, ...], OneOrMore] = ()
    survive: Annotated[Literal["any-one"], AnyCase] | None = None
    headroom: bool = False
    budget: Annotated[float, Field(ge=1)] = 1e7
    incident: Annotated[float, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _require_a_question(self) -> Self:
        if not self.require:
            message = "It is missing. Give one or more, such as 'on_time_ratio>=0.999'."
            raise key_error("require", message)
        for key in self.model_fields_set & {"seeds", "sample"}:
            raise key_error(key, "Sizing chooses its own runs, within its budget. Remove it.")
        if self.metric:
            message = "Sizing ranks by cost. Name the figure in a requirement instead."
            raise key_error("metric", message)
        return self
