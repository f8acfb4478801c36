"""What `report --public` may show of this suite."""

from gresbench.suites.selftest.catalog import TITLES
from gresbench.suites.vocabulary import STEP_OPTIONS, Vocabulary

VOCABULARY = Vocabulary(models=TITLES, options=STEP_OPTIONS, numbers=["wall_seconds"])
