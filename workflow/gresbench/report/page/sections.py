"""The tables of the page's sections."""

from gresbench.analysis.findings import TITLES
from gresbench.analysis.summary import PERCENTILES, Row, grouped, rows_of
from gresbench.analysis.wording import counted, three_figures, times
from gresbench.report.page.matrices import SIGNS
from gresbench.report.tables import Tables
from gresbench.suites.aibenchmark.scores import whose
from gresbench.views import grid as g
from gresbench.views.grid import Column, Entry, Grid, Heading

_CASE: Column = Heading("Case"), lambda row: g.workload(row["case"]) if row["case"] else Entry()
_SERIES: Column = Heading("Workload"), lambda row: g.workload(row["series"])
_RATE = g.number("Rate", "throughput", ends="")


def _target(tables: Tables) -> Column:
    return Heading("Target"), lambda row: Entry(tables.name(row), target=row["target"])


def overall(tables: Tables) -> Grid:
    rows = sorted(rows_of(tables.overall), key=lambda row: (row["suite"], -row["geometric_mean"]))
    highest = max((row["geometric_mean"] for row in rows), default=1)

    def mean(row: Row) -> Entry:
        value = row["geometric_mean"]
        return Entry(times(value), order=value, bar=value / highest)

    def span(row: Row) -> Entry:
        return Entry(f"{times(row['lowest'])} to {times(row['highest'])}", order=row["lowest"])

    def verdicts(row: Row) -> Entry:
        return Entry(", ".join(f"{row[word]} {word}" for word in SIGNS if row[word]))

    columns = [
        _target(tables),
        g.text("Suite", "suite"),
        (Heading("Geometric mean", is_number=True), mean),
        (Heading("Lowest to highest", is_number=True), span),
        g.number("Workloads", "workloads", g.whole),
        (Heading("Verdicts"), verdicts),
    ]
    remark = "Over the workloads that all of a suite's targets share. Every case is below."
    return g.grid(rows, columns, f"Rate over {tables.reference_name}", remark)


def advice(tables: Tables) -> Grid:
    def fastest(own: Row) -> Entry:
        row = own["rows"][0]
        size = counted(row["devices"], "device")
        rate = f"{three_figures(row['throughput'])} {row['unit']} on {size}"
        if not row["fastest"]:
            return Entry(tables.name(row), f"{rate}; it has no rival here", target=row["target"])
        verdict = row["lead_verdict"] or "no verdict"
        lead = f"{times(row['lead'])} that of {tables.name(own['rows'][1])} ({verdict})"
        return Entry(tables.name(row), f"{rate}; {lead}", target=row["target"])

    def lowest(own: Row, title: str, column: str, unit: str) -> Entry:
        known = [row for row in own["rows"] if row[column] is not None]
        if not (best := [row for row in known if row[title]] or known):
            return Entry()
        amounts = (
            f"{three_figures(row[column])} {unit.format(row['cost_unit'] or 'units')}"
            for row in best
        )
        among = (
            ""
            if len(known) == len(own["rows"])
            else f"; known for {len(known)} of {len(own['rows'])}"
        )
        names = ", ".join(map(tables.name, best))
        return Entry(names, ", ".join(dict.fromkeys(amounts)) + among, target=best[0]["target"])

    def devices(own: Row) -> Entry:
        rows = sorted(
            (row for row in own["rows"] if row["most_devices"]),
            key=lambda row: -row["most_devices"],
        )
        return Entry(
            "; ".join(
                f"{alike[0]['most_devices']:g} on {', '.join(map(tables.name, alike))}"
                for alike in grouped(rows, lambda row: row["most_devices"])
            ),
            kind="prose",
        )

    workloads = grouped(
        rows_of(tables.advice), lambda row: (row["series"], row["data_fingerprint"])
    )
    columns: list[Column] = [
        _SERIES,
        (Heading("Fastest"), fastest),
        (
            Heading("Cheapest"),
            lambda own: lowest(own, "cheapest", "cost_per_million", "{} a million"),
        ),
        (
            Heading("Least energy"),
            lambda own: lowest(own, "least_energy", "joules_per_sample", "J a sample"),
        ),
        (Heading("Most devices worth asking for", "of those measured, at 80% efficiency"), devices),
    ]
    rows = [
        {"series": own[0]["series"], "suite": own[0]["suite"], "rows": own} for own in workloads
    ]
    return g.grid(rows, columns, "What to use for each workload")


def suites(tables: Tables) -> list[Grid]:
    target, unit = _target(tables), g.text("Unit", "unit")
    keras = [
        *(_SERIES, target, g.number("Devices", "devices", g.whole), _RATE, unit),
        *(g.number("Wall s", "wall_seconds"), g.number("Epoch s", "epoch_seconds")),
        *(
            g.text("Strategy", "strategy"),
            g.number("Test accuracy", "test_accuracy", "{:.1%}".format),
        ),
    ]
    latencies = (g.number(f"p{number} ms", key) for key, number in PERCENTILES.items())
    rnn = [_SERIES, target, g.text("Kernel", "kernel"), _RATE, unit, *latencies]
    ratios = [
        *(_SERIES, target, g.text("Kernel", "kernel"), g.text("Over", "reference")),
        *(g.text("Its kernel", "reference_kernel"), g.number("Ratio", "ratio", times, "")),
    ]
    convergence = [
        *(
            _CASE,
            target,
            g.number("Repeat", "repeat", g.whole),
            g.number("Epochs", "epoch", g.whole),
        ),
        g.number("Training perplexity", "training_perplexity"),
        g.number("Held out", "held_out_perplexity"),
    ]
    scores: list[Column] = [
        *(
            target,
            (Heading("Device"), lambda row: Entry(whose(row))),
            g.text("Covers", "covers", "prose"),
        ),
        *(
            g.number("Inference", "inference_score", g.whole),
            g.number("Training", "training_score", g.whole),
        ),
        g.number("AI score", "ai_score", g.whole, ""),
        g.number("Partial inference", "partial_inference_score", g.whole),
        g.number("Partial training", "partial_training_score", g.whole),
    ]
    each = ["target", "case", "repeat", "on_node", "on_device"]
    last_epochs = tables.convergence.drop_duplicates(each, keep="last")
    found = [
        g.grid((row | {"suite": suite} for row in rows_of(table)), columns, title)
        for table, suite, columns, title in (
            (tables.keras, "keras", keras, "Keras examples"),
            (tables.rnn, "rnn", rnn, "Recurrent layers"),
            (tables.rnn_ratios, "rnn", ratios, "Recurrent kernels against each other"),
            (last_epochs, "rnn", convergence, "Language models, at their last epoch"),
            (tables.scores, "ai-benchmark", scores, "AI-Benchmark scores"),
        )
    ]
    return [own for own in found if own.lines]


def findings(tables: Tables) -> list[Grid]:
    """What to try stands once, above the findings that share it."""
    columns = [_target(tables), _CASE, g.text("Finding", "finding", "prose")]
    found = []
    for alike in grouped(rows_of(tables.findings), lambda row: row["kind"]):
        own = [row | {"try": row["try"].replace("`", "")} for row in alike]
        remedies = list(dict.fromkeys(row["try"] for row in own))
        title = f"{TITLES[own[0]['kind']]} ({len(own)})"
        if len(remedies) == 1:
            found.append(g.grid(own, columns, title, remedies[0]))
        else:
            found.append(g.grid(own, [*columns, g.text("Try", "try", "prose")], title))
    return found


def failures(tables: Tables) -> Grid:
    def summed(own: list[Row]) -> Row:
        repeats = ", ".join(dict.fromkeys(str(row["repeat"]) for row in own))
        return own[0] | {"repeats": repeats, "log": own[0]["log"] or own[0]["imported_from"]}

    alike = grouped(
        rows_of(tables.unmeasured),
        lambda row: tuple(row[key] for key in ("target", "case", "status", "message", "on_node")),
    )
    columns = [
        *(_target(tables), _CASE, g.text("Node", "on_node"), g.text("Status", "status")),
        *(
            g.text("Repeats", "repeats"),
            g.text("Cause", "message", "prose"),
            g.text("Log", "log", "path"),
        ),
    ]
    return g.grid(map(summed, alike), columns)


def hardware(tables: Tables) -> Grid:
    imported = tables.summary[tables.summary["tool"] != "gresbench"].drop_duplicates(
        ["target", "environment_id"]
    )
    rows = [
        *rows_of(tables.hardware),
        *(
            dict.fromkeys(tables.hardware.columns) | row | {"suite": None, "hosts": None}
            for row in rows_of(imported)
        ),
    ]
    columns = [
        *(_target(tables), g.text("Device", "device_name", "prose"), g.text("Kind", "device_kind")),
        g.number("Memory GiB", "memory_bytes", lambda size: f"{size / 2**30:.0f}"),
        *(g.text("Power limit W", "power_limit_watts"), g.text("Driver", "driver")),
        *(g.text("CPU", "cpu_model", "prose"), g.text("Libraries", "libraries", "prose")),
        *(g.text("Partition", "partition"), g.text("Nodes", "hosts", "prose")),
    ]
    return g.grid(rows, columns)
