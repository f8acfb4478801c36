"""What `report --public` may show of this suite. Its models are named after the user's files."""

from gresbench.suites.vocabulary import FLAG, Vocabulary, matching

VOCABULARY = Vocabulary(options={"xla": FLAG, "compile": FLAG, "source": matching("[a-z2-7]{12}")})
