"""Gives a reading its target, case names and environment, in the form in which it is stored."""

from dataclasses import asdict, dataclass
from typing import Any

from gresbench.core.case import UNKNOWN as UNKNOWN
from gresbench.core.case import short_hash
from gresbench.importers.reading import Measurement, Reading, safe_name
from gresbench.results import imports

_NO_DEVICE = "the device is not named, so this is pooled with no other file"
_NO_PRECISION = "the precision is not known"


@dataclass(frozen=True)
class Labels:
    """What the user says of a file. What the file itself says comes first."""

    target: str | None = None
    precision: str | None = None
    host: str | None = None


def entries(readings: list[Reading], source: str, labels: Labels) -> list[dict[str, Any]]:
    # Logs that name no device may be of any, so they are pooled only on the user's word.
    file_id = readings[0].id
    found = []
    for reading in readings:
        origin = source if len(readings) == 1 else f"{source}:{reading.line}"
        found.append(
            {
                "id": reading.id,
                "earlier_ids": reading.earlier_ids,
                "tool": reading.tool,
                "version": reading.version,
                "imported_from": origin,
                "labels": asdict(labels),
                "printed": reading.printed,
                "rows": [
                    _row(reading, measurement, labels, file_id)
                    for measurement in reading.measurements
                ],
            }
        )
    return found


def of_both_ranks(stored: dict[str, Any], new: dict[str, Any]) -> dict[str, Any] | None:
    """An entry to replace the stored one, if another rank of its run says more of that run."""
    was, now = stored["rows"][0], new["rows"][0]
    kept = new if was["status"] == "ok" and now["status"] != "ok" else stored
    names = {name for row in (was, now) for name in row.get("device_name", "").split(" + ")}
    learned = {
        "precision": stated_precision(stored) or stated_precision(new) or was.get("precision"),
        "device_name": " + ".join(sorted(names - {""})) or None,
        "device_kind": was.get("device_kind") or now.get("device_kind"),
        "options": was["options"] | now["options"],
    }
    if kept is stored and all(was.get(key) == value for key, value in learned.items()):
        return None
    columns = kept["rows"][0] | learned
    del columns["target"]
    notes = [set(row.get("notes", "").split("; ")) for row in (was, now)]
    shared = sorted(notes[0] & notes[1] - {"", _NO_DEVICE, _NO_PRECISION})
    reading = Reading(new["tool"], 0, [], [], new["version"])
    measurement = Measurement(columns, learned["options"], shared)
    return new | {
        "earlier_ids": [*stored["earlier_ids"], stored["id"]],
        "imported_from": kept["imported_from"],
        "labels": stored["labels"],
        "printed": kept["printed"] | {"part": new["printed"]["part"]},
        "rows": [_row(reading, measurement, Labels(**stored["labels"]), stored["id"])],
    }


def stated_precision(entry: dict[str, Any]) -> str | None:
    """None if it is only the user's word."""
    precision: str | None = entry["rows"][0].get("precision")
    return None if precision == entry["labels"]["precision"] else precision


def _row(
    reading: Reading, measurement: Measurement, labels: Labels, file_id: str
) -> dict[str, Any]:
    row = _known(asdict(labels)) | _known(measurement.columns)
    notes, device = list(measurement.notes), row.get("device_name", "").lower()
    environment = [reading.tool, row.get("device_kind"), device, row.get("framework")]
    environment.append(reading.version)
    if "driver" in row:  # only then, so that the ids of earlier imports hold
        environment.append({"driver": row["driver"].lower()})
    if measurement.environment:
        environment.append(sorted(measurement.environment.items()))
    if not device and "target" not in row:
        environment.append(file_id)
        notes.append(_NO_DEVICE)
    if "precision" not in row:
        notes.append(_NO_PRECISION)
    row.setdefault("target", _target(device, row.get("device_kind")))
    options = _known(measurement.options | {"tool": reading.tool})
    row["options"] = {key: value is True or safe_name(str(value)) for key, value in options.items()}
    case = imports.case_of(row).varied()
    row |= {"case": case.name, "case_id": case.id, "series": case.series}
    row["environment_id"] = short_hash(environment)
    row.setdefault("host_list", row.get("host"))
    return _known(row | {"notes": "; ".join(notes) or None, "timing": measurement.timing})


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _target(device: str, kind: str | None) -> str:
    plain = device.replace("(r)", "").replace("(tm)", "").replace("+", " ")
    return safe_name(plain) or f"{UNKNOWN}-{kind or 'device'}"
