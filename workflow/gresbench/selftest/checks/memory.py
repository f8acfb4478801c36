"""A real lack of memory is classed as one, and the next case runs."""

from gresbench.selftest.evidence import Evidence, Failed, ending_of
from gresbench.suites.selftest.catalog import EXHAUSTION


def check(evidence: Evidence) -> str:
    (exhausted,) = evidence.attempts(EXHAUSTION)
    if exhausted.status == "ok":
        raise Failed("a request for more memory than any device has did not fail")
    if exhausted.status != "oom":
        raise Failed(f"oom was expected, but {ending_of(exhausted)}")
    of_the_job = (record for record in evidence.records if record.job == exhausted.job)
    following = next((record for record in of_the_job if record.attempt > exhausted.attempt), None)
    if following is None:
        raise Failed("the job ran no case after the one that ran out of memory")
    if following.status != "ok":
        raise Failed(f"after running out of memory, {ending_of(following)}")
    return "the allocator's refusal was recorded as oom, and the job's next case ran"
