"""What `report --public` may show of this suite."""

from gresbench.suites.cnn.catalog import MODELS
from gresbench.suites.vocabulary import FLAG, STEP_OPTIONS, Vocabulary, is_number, one_of

VOCABULARY = Vocabulary(
    models=MODELS,
    options={
        **STEP_OPTIONS,
        "data_format": one_of("NHWC", "NCHW"),
        "distortions": FLAG,
        "epochs": is_number,
    },
)
