"""What `report --public` may show of this suite."""

from gresbench.suites.rnn.catalog import GATES, GRIDS, LANGUAGE_MODELS
from gresbench.suites.vocabulary import FLAG, Vocabulary, is_number, matching, one_of

VOCABULARY = Vocabulary(
    models=[*GATES, *LANGUAGE_MODELS],
    options={
        "shape": matching("|".join([r"\d{1,9}(x\d{1,9}){3}", *GRIDS])),
        **dict.fromkeys(("bidirectional", "fused"), FLAG),
        **dict.fromkeys(("layers", "dropout", "epochs", "learning_rate"), is_number),
        "timed": one_of("latency"),  # of imported logs
    },
    metrics=["held_out_perplexity"],
    numbers=[
        *("vocabulary", "training_perplexity", "held_out_perplexity"),
        *("sequence_length", "input_size", "hidden_size", "layers"),
    ],
    kernels=one_of("loop", "xla", "cudnn"),
)
