"""Gives a reading its target, case names and environment, in the form in which it is stored."""

from dataclasses import asdict, dataclass
from typing import Any

from gresbench.core.case import UNKNOWN as UNKNOWN
from gresbench.core.case import short_hash
from gresbench.importers.reading import Measurement, Reading, safe_name
from gresbench.results import imports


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


def _row(
    reading: Reading, measurement: Measurement, labels: Labels, file_id: str
) -> dict[str, Any]:
    row = _known(asdict(labels)) | _known(measurement.columns)
    notes, device = list(measurement.notes), row.get("device_name", "").lower()
    environment = [reading.tool, row.get("device_kind"), device, row.get("framework")]
    environment.append(reading.version)
    if "driver" in row:  # only then, so that the ids of earlier imports hold
        environment.append({"driver": row["driver"].lower()})
    if not device and "target" not in row:
        environment.append(file_id)
        notes.append("the device is not named, so this is pooled with no other file")
    if "precision" not in row:
        notes.append("the precision is not known")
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
