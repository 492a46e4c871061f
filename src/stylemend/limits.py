"""The ranges of settings, as annotations. Reading this imports neither torch nor pydantic."""

from typing import Annotated, Any


class Limits:
    """A number's range, in the form in which pydantic checks it when the config is read."""

    def __init__(self, **bounds: float) -> None:
        self.bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self.bounds


Count = Annotated[int, Limits(ge=1)]
Positive = Annotated[float, Limits(gt=0)]
NotNegative = Annotated[float, Limits(ge=0)]
Share = Annotated[float, Limits(ge=0, le=1)]
