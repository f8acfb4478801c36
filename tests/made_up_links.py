"""Made-up records of the link tests. No figure here was measured."""

import random

from gresbench.core.jobs import Target
from gresbench.core.metric import Metric
from gresbench.planning import pairs
from gresbench.suites.health.links import join, plan
from helpers import a_record

TARGET = Target("new", "gpu", [4], "new", each_node=True)


def link_case(test, devices=4, framework="pytorch"):
    settings = {"suite": "health", "model": "links", "framework": framework, "seconds": 1}
    return plan.case(settings | {"test": test, "each_node": True}, devices)


PAIR = link_case("node_pair")


def of_node(host, test, rates, wrong=None):
    case, wrong = link_case(test, len(rates)), wrong or [0] * len(rates)
    found = {"link_bandwidth": rates, "link_wrong_results": wrong, "wrong_results": sum(wrong)}
    record = a_record(case, target=TARGET, host=host, on_node=host, found=found)
    result, metrics = join.join(case, record.result, [record.result])
    return record.ending("ok", result=result, metrics=metrics)


def of_pairs(count, outcome=lambda pair: 1, *, noise=0.005, seed=0, repeats=1, **more):
    """Of the nodes n00 and up. An outcome is a share of 100 GB/s, a status, or "wrong"."""
    chance, made = random.Random(seed), []
    nodes = [f"n{number:02}" for number in range(count)]
    for number, of_round in enumerate(pairs.rounds(nodes, repeats), start=1):
        for pair in of_round:
            found = outcome(pair)
            status = found if isinstance(found, str) and found != "wrong" else "ok"
            rate = 100 * (1 if isinstance(found, str) else found) * chance.lognormvariate(0, noise)
            metrics = [
                Metric("bus_bandwidth", rate, "GB/s", "higher"),
                Metric("wrong_results", 5 * (found == "wrong"), "values", "lower"),
            ]
            settings = {"target": TARGET, "repeat": number, "rate": rate, "status": status}
            settings |= {"host": pair[0], "on_pair": ",".join(pair)}
            settings |= {"allocation": {"nodes": list(pair)}, "metrics": metrics * (status == "ok")}
            made.append(a_record(PAIR, **settings | more))
    return made


def with_node(node, outcome):
    return lambda pair: outcome if node in pair else 1


def with_pair(wanted, outcome):
    return lambda pair: outcome if pair == wanted else 1
