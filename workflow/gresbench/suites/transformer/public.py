"""What `report --public` may show of this suite."""

from gresbench.suites.transformer.catalog import MODELS
from gresbench.suites.vocabulary import STEP_OPTIONS, Vocabulary, one_of

VOCABULARY = Vocabulary(
    models=MODELS,
    options=STEP_OPTIONS,
    kernels=one_of(
        "plain", "xla", "math", "flash_attention", "efficient_attention", "cudnn_attention"
    ),
)
