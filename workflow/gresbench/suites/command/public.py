"""What `report --public` may show of this suite.

Not even the hash of a command, against which a guess could be checked.
"""

from gresbench.suites.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    metrics=("time", "value"),
    numbers=("samples_counted", "is_per_second", "unchecked_gpus", "rank_values", "rank_matches"),
)
