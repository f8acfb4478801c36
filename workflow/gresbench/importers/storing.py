"""Adds a file's runs to a run's imports, so that none counts twice, and says what it did."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gresbench.core.plurals import counted
from gresbench.importers import naming, table, tfcnn, tfcnn_ranks
from gresbench.importers.findings import Findings
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.tfcnn_ranks import Part
from gresbench.results import imports
from gresbench.results.imports import Entry

LABELS = ("precision", "target", "host")
# An entry without this key was read before ranks, labels and wrappers' totals were told apart.
_READER, _THIS_READER = "reader", 2
_NEAREST = 20  # runs with a like header and total, that a rank's file is tried against
_SAME_TO_ROUNDING = 0.00005
_BANDS_IN_DOUBT = math.ceil(tfcnn_ranks.IN_ONE_LAUNCH / (2 * tfcnn_ranks.AT_ONE_TIME))


class Source(NamedTuple):
    path: str
    entries: list[Entry]
    findings: Findings


@dataclass
class _Ranks:
    """Those of a run that have been seen, and the entry that counts for it."""

    part: Part
    entry: Entry


def stored_entries(run: Path) -> list[Entry]:
    return [entry for path in imports.paths(run) for entry in imports.read(path)]


class Store:
    """A run's imports, indexed by each way in which a file can hold one of them again."""

    def __init__(self, run: Path) -> None:
        self._run, self._number = run, imports.next_number(run)
        self._by_id: dict[str, Entry] = {}
        self._by_source: dict[str, list[Entry]] = defaultdict(list)
        self._by_total: dict[float, list[Entry]] = defaultdict(list)
        self._parts: dict[tuple[str, int], list[_Ranks]] = defaultdict(list)
        self._placed: dict[str, _Ranks] = {}  # by the id of each output that they count
        for entry in stored_entries(run):
            self._by_source[entry["source"]].append(entry)
            self._index(entry)

    def add(self, source: Source) -> list[str]:
        misread = self._misread(source)
        new: dict[str, Entry] = {}
        old: list[tuple[Entry, Entry]] = []
        joined: list[Entry] = []
        messages: list[str] = []
        for entry in source.entries:
            known = self._by_id.get(entry["id"]) or misread.get(entry["id"])
            if known := known or self._in_other_form(entry):
                old.append((entry, known))
                self._check_not_a_rank(entry, known)
            elif ranks := self._run_of_rank(entry, source.path):
                run = ranks.entry
                messages.append(
                    f"it is another rank of the run in {run['imported_from']}, so it adds no "
                    "repeat (if it is a run of its own, put each file's mpirun command at its top)"
                )
                if both := naming.of_both_ranks(run, entry):
                    messages.append("that run now has this rank's status, GPU and settings too")
                    joined.append(both | {_READER: _THIS_READER})
                    ranks.entry = both | {"source": source.path}
            else:
                messages += self._doubts(entry, source.path)
                new[entry["id"]] = entry | {_READER: _THIS_READER}
        if any(key in self._by_id for entry in new.values() for key in entry["earlier_ids"]):
            messages.append("it replaces a shorter copy that was imported before")
        messages = [*dict.fromkeys(messages), *_describe_known(old), *self._rows_gone(source)]
        if new:
            messages.insert(0, _describe_new(list(new.values())))
        if written := [*new.values(), *joined]:
            path = imports.write(self._run, self._number, source.path, written)
            self._number += 1
            for entry in written:
                self._index(entry | {"file": path, "source": source.path})
        return messages

    def _index(self, entry: Entry) -> None:
        self._by_id |= dict.fromkeys([*entry["earlier_ids"], entry["id"]], entry)
        if (total := _total(entry)) is not None:
            self._by_total[total].append(entry)
        self._place(entry, entry)

    def _place(self, read: Entry, stored: Entry) -> None:
        if not (part := _part(read)) or part.seen >= part.ranks:
            return
        if ranks := self._placed.get(read["id"]):
            ranks.entry = stored
        elif read["earlier_ids"] and (ranks := self._placed.get(read["earlier_ids"][-1])):
            ranks.part.seen, ranks.entry = ranks.part.seen + part.seen, stored
        else:
            self._parts[part.header, _band(part)].append(ranks := _Ranks(part, stored))
        self._placed[read["id"]] = ranks

    def _near(self, part: Part, entry: Entry, source: str, bands: int) -> Iterator[_Ranks]:
        for band in range(_band(part) - bands, _band(part) + bands + 1):
            for ranks in reversed(self._parts.get((part.header, band), [])[-_NEAREST:]):
                is_elsewhere = ranks.entry["source"] != source
                if is_elsewhere and _may_be_ranks(part, entry, ranks.part, ranks.entry):
                    yield ranks

    def _run_of_rank(self, entry: Entry, source: str) -> _Ranks | None:
        """The run in another file of which this is one more rank."""
        if not (part := _part(entry)) or entry["id"] in self._placed:
            return None
        for ranks in self._near(part, entry, source, bands=1):
            if tfcnn_ranks.are_one_run(ranks.part, part):
                ranks.part.seen += part.seen
                self._by_id[entry["id"]] = ranks.entry
                self._placed[entry["id"]] = ranks
                return ranks
        return None

    def _doubts(self, entry: Entry, source: str) -> list[str]:
        if part := _part(entry):
            for ranks in self._near(part, entry, source, _BANDS_IN_DOUBT):
                if tfcnn_ranks.may_be_one_run(ranks.part, part):
                    run = f"the run in {ranks.entry['imported_from']}"
                    return [tfcnn_ranks.IN_DOUBT.format(run)]
        return []

    def _check_not_a_rank(self, entry: Entry, known: Entry) -> None:
        """Earlier releases stored each rank's file as a repeat."""
        if _READER in known:
            return
        if ranks := self._run_of_rank(entry, known["source"]):
            raise NotUnderstood(
                f"an earlier release counted it as a repeat, but it is a rank of the run in "
                f"{ranks.entry['imported_from']}; remove {known['file']} and import again"
            )
        self._place(entry, known)

    def _in_other_form(self, entry: Entry) -> Entry | None:
        """The same run, from its log if this is from its benchmark_log_dir, or the reverse."""
        keys = ("model", "mode", "devices", "batch_size")
        for other in self._by_total.get(_total(entry) or 0, [])[-_NEAREST:]:
            is_alike = all(other["rows"][0].get(key) == entry["rows"][0].get(key) for key in keys)
            if is_alike and ("log_dir" in other["printed"]) != ("log_dir" in entry["printed"]):
                return other
        return None

    def _misread(self, source: Source) -> dict[str, Entry]:
        """What an earlier release stored from this file under other ids, by today's id.

        Refuses the file if that release got other rows from it: both would count.
        """
        if not source.findings.is_rearranged:
            return {}
        ids = {key for entry in source.entries for key in (entry["id"], *entry["earlier_ids"])}
        models = {entry["rows"][0].get("model") for entry in source.entries}
        earlier = [
            entry
            for total in source.findings.totals
            for entry in self._by_total.get(total, ())
            if entry["rows"][0].get("model") in models
        ]
        earlier += [e for e in self._by_source.get(source.path, ()) if e["tool"] != tfcnn.TOOL]
        today = {_figures(entry): entry["id"] for entry in source.entries}
        same = {}
        for entry in earlier:
            if _READER in entry or entry["id"] in ids or not _figures(entry):
                continue
            if (key := today.pop(_figures(entry), None)) is None or key in self._by_id:
                raise NotUnderstood(
                    f"an earlier release read {entry['imported_from']} wrongly, and its figures "
                    f"would count twice; remove {entry['file']} and import it again"
                )
            same[key] = entry
        return same

    def _rows_gone(self, source: Source) -> list[str]:
        ids = {entry["id"] for entry in source.entries}
        stored = self._by_source.get(source.path, ())
        if gone := [e for e in stored if e["tool"] == table.TOOL and e["id"] not in ids]:
            return [
                f"{counted(len(gone), 'row')} that it no longer holds will still count; "
                f"if that is wrong, remove {gone[0]['file']} and import it again"
            ]
        return []


def _total(entry: Entry) -> float | None:
    total = entry.get("printed", {}).get("images_per_second")
    return None if total is None else round(total, 2)


def _part(entry: Entry) -> Part | None:
    fields = entry.get("printed", {}).get("part")
    return Part(**fields) if fields and fields["total"] else None


def _band(part: Part) -> int:
    """Ranks of one run have the same band, or neighbouring ones."""
    return round(math.log(part.total or 1) / (2 * tfcnn_ranks.AT_ONE_TIME))


def _may_be_ranks(part: Part, entry: Entry, other: Part, run: Entry) -> bool:
    """Not if two launchers printed them, or the user's labels or their commands differ."""
    one, two = entry["rows"][0], run["rows"][0]
    if part.has_launcher and other.has_launcher:
        return False
    labelled = {each["labels"]["precision"] for each in (entry, run)}
    stated = set(map(naming.stated_precision, (entry, run)))
    if len(labelled - {None}) > 1 or len(stated - {None}) > 1:
        return False
    if None not in stated and one["options"] != two["options"]:
        return False
    if one.get("host") != two.get("host"):  # the nodes of one job, or like jobs on like nodes
        return math.isclose(part.total or 0, other.total or 0, rel_tol=_SAME_TO_ROUNDING)
    return bool(entry["labels"]["target"] == run["labels"]["target"])


def _figures(entry: Entry) -> tuple[Any, ...]:
    keys = ("model", "mode", "devices", "batch_size", "device_name", "throughput")
    return tuple(tuple(map(row.get, keys)) for row in entry["rows"] if row["status"] == "ok")


def _describe_new(entries: list[Entry]) -> str:
    rows = [row for entry in entries for row in entry["rows"]]
    statuses = Counter(row["status"] for row in rows)
    tools = ", ".join(dict.fromkeys(entry["tool"] for entry in entries))
    targets = ", ".join(dict.fromkeys(row["target"] for row in rows))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    lacks_precision = any(row["status"] == "ok" and "precision" not in row for row in rows)
    caveat = ", precision not known" if lacks_precision else ""
    return f"imported {counted(len(rows), 'row')} ({counts}) from {tools} as {targets}{caveat}"


def _describe_known(old: list[tuple[Entry, Entry]]) -> list[str]:
    """What to say of runs that were imported before, each given as read now and as stored."""
    if not old:
        return []
    messages = [f"{counted(len(old), 'run')} already imported from {old[0][1]['imported_from']}"]
    for now, then in old:
        asked, kept = now["rows"][0], then["rows"][0]
        if keys := [key for key in LABELS if now["labels"][key] and asked[key] != kept.get(key)]:
            values = ", ".join(f"{key} {kept.get(key, naming.UNKNOWN)}" for key in keys)
            fix = f"to change that, remove {then['file']} and retry"
            return [*messages, f"kept with {values}; {fix}"]
        if now["id"] == then["id"] and _READER not in then and _is_read_better(asked, kept):
            return [
                *messages,
                "an earlier release missed its precision or options, so unlike runs may be "
                f"pooled; remove {then['file']} and import it again",
            ]
    return messages


def _is_read_better(now: imports.Row, then: imports.Row) -> bool:
    has_precision = now.get("precision") not in (None, then.get("precision"))
    return has_precision or now["options"] != then["options"]
