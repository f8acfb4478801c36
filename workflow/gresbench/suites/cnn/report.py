"""The cnn suite in the report."""

from gresbench.analysis import rates
from gresbench.views.sections import Sections

# Most published figures for "ResNet-50" are of v1.5.
_AKIN = {
    "resnet50": {"resnet50_v1.5": "ResNet-50 v1 here, v1.5 there, which does more arithmetic"},
    "resnet50_v1.5": {"resnet50": "ResNet-50 v1.5 here, v1 there, which does less arithmetic"},
}

SECTIONS = Sections(
    rates=lambda summary: rates.of_model(summary, akin=_AKIN.get(summary.case.model)),
)
