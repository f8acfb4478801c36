"""What every part of the config shares: keys that take lists, and no unknown keys."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, model_validator

from gresbench.core.errors import suggestion
from gresbench.keys import values

if TYPE_CHECKING:
    Many = list
else:

    class Many:
        """Many[int] takes 4 or [4, 8], and gives a list."""

        def __class_getitem__(cls, item):
            return values.one_or_more(item)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def hint(cls, key: str) -> str:
        """What to do about a key that is not this section's."""
        return suggestion(key, cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {cls.hint(str(key))}")
        return given
