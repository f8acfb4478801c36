"""The file of `report --purchase`: offers, and the site's mix of work."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from gresbench.analysis.purchase.terms import Offer, Terms
from gresbench.config import load, reading
from gresbench.config.numbers import plain_number, refuse_split_numbers
from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.keys.section import Section
from gresbench.keys.values import DeviceCount, Pattern, Text

_EXAMPLE = "offers: {h100: {price: 250000, devices: 8}}"
_MOST_YEARS = 100


def _unsplit(value: Any) -> Any:
    """Between braces, YAML reads {resnet50: 0,5} as the share 0 and the pattern 5."""
    if isinstance(value, dict):
        refuse_split_numbers(key for key, given in value.items() if given is None)
    return value


_Finite = Annotated[float, Field(le=limits.AMOUNT, allow_inf_nan=False)]
_Positive = Annotated[_Finite, Field(gt=0), BeforeValidator(plain_number)]
_OrZero = Annotated[_Finite, Field(ge=0), BeforeValidator(plain_number)]
_Years = Annotated[
    float, Field(gt=0, le=_MOST_YEARS, allow_inf_nan=False), BeforeValidator(plain_number)
]
_Mix = Annotated[dict[Annotated[Pattern, Field(min_length=1)], _OrZero], BeforeValidator(_unsplit)]


class _Keys(Section):
    @model_validator(mode="before")
    @classmethod
    def _all_have_values(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_split_numbers(given)
            for key in cls.model_fields:
                if key in given and given[key] is None:
                    raise ValueError(f"{key}: has no value; give one, or remove the key")
        return given


class _Offer(_Keys):
    price: _Positive
    devices: DeviceCount
    watts: _Positive | None = None


class _File(_Keys):
    currency: Annotated[str, Field(max_length=20)] = ""
    years: _Years | None = None
    energy_price: _OrZero | None = None
    budget: _Positive | None = None
    mix: _Mix | None = None
    offers: dict[Text, _Offer]

    @model_validator(mode="after")
    def _can_be_ranked(self) -> Self:
        if not self.offers:
            raise ValueError(f"offers: is empty; write, for example, {_EXAMPLE}")
        if self.energy_price is not None and self.years is None:
            raise ValueError("`energy_price` needs `years`, for how long the nodes will run")
        if self.mix is not None and not any(self.mix.values()):
            raise ValueError("mix: needs a share above 0; without `mix`, all work counts equally")
        return self


def read(path: Path) -> Terms:
    content = reading.parse(reading.text_of(path), path)
    if not content or not isinstance(content, dict):
        raise InputError(f"{path} must hold keys and values, such as {_EXAMPLE}")
    try:
        given = _File.model_validate(content)
    except ValidationError as error:
        raise load.refusal(error, str(path)) from None
    offers = [Offer(target, **offer.model_dump()) for target, offer in given.offers.items()]
    currency = " ".join(given.currency.split())
    return Terms(
        path, currency, given.years, given.energy_price, given.budget, given.mix or {}, offers
    )
