"""What to say when a run is taken up that holds results of an earlier method of measuring."""

from collections.abc import Mapping

from gresbench import suites
from gresbench.analysis.methods import named
from gresbench.core.jobs import Key
from gresbench.core.plurals import counted
from gresbench.core.record import Record
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.results.pooling import grouped


def notes(plan: Plan, attempts: Mapping[Key, list[Record]]) -> list[str]:
    planned = (attempts.get(key, []) for job in plan.jobs.values() for key in job.keys)
    settled = (records.counted(tries) for tries in planned if records.is_settled(tries))
    earlier = [each for each in settled if each.method < suites.get(each.case.suite).method]
    if not earlier:
        return []
    which = ", ".join(
        f"{suite}: {named(record.method for record in of_suite)}, now {suites.get(suite).method}"
        for suite, of_suite in grouped(earlier, lambda record: record.case.suite).items()
    )
    return [
        f"'{plan.run}' holds {counted(len(earlier), 'result')} of an earlier method of measuring "
        f"({which}). Such results are not measured again, and never pooled or compared with new "
        "ones. To measure everything by the current method, choose a new `name`"
    ]
