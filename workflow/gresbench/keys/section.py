"""What every part of the config shares: keys that take lists, and no unknown keys."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gresbench.core.errors import suggestion
from gresbench.keys.limits import shortened

if TYPE_CHECKING:
    Many = list
else:

    class Many:
        """Many[int] takes 4 or [4, 8], and gives a list."""

        def __class_getitem__(cls, item):
            as_list = BeforeValidator(
                lambda value: value if isinstance(value, list) else [value],
                json_schema_input_type=item | list[item],
            )
            return Annotated[list[item], Field(min_length=1), as_list]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        for key in given:
            if key not in cls.model_fields:
                name = shortened(key)
                raise ValueError(f"unknown key '{name}'; {suggestion(name, cls.model_fields)}")
        return given
