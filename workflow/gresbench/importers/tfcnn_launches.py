"""Matches each run of tf_cnn_benchmarks with the command that started it."""

import functools
from collections.abc import Mapping
from dataclasses import replace

from gresbench.importers import launches, tfcnn_flags, tfcnn_ranks
from gresbench.importers.echoes import WAY_OUT, Call, Echoes
from gresbench.importers.launches import Output
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.tfcnn_flags import Flags, Settings
from gresbench.importers.tfcnn_runs import Run

_NEEDED = {"model", "mode", "devices", "batch", "global_batch"}


def attach(runs: list[Run], echoes: Mapping[str, Echoes]) -> None:
    """Gives each run the commands and variables that were echoed before it."""
    outputs = [Output(run.line, run.last_line, run.label) for run in runs]
    for run, launch in zip(runs, launches.of(outputs, echoes), strict=True):
        run.commands, run.variables = launch.calls, launch.variables
        run.remarks += launch.remarks
    _check_order(runs, echoes[""].calls if "" in echoes else [])


def _flags(command: Call) -> Flags:
    return _parsed(tuple(command.arguments))


@functools.lru_cache(maxsize=2 * launches.MOST_COMMANDS)  # each run below them asks again
def _parsed(arguments: tuple[str, ...]) -> Flags:
    return tfcnn_flags.parse(list(arguments))


def _check_order(runs: list[Run], commands: list[Call]) -> None:
    """A wrapper may echo each command after its output. Then each would go to the wrong run."""
    if len(commands) < 2 or not runs or runs[0].commands or commands[-1].line < runs[-1].line:
        return
    first = _settings(commands[0], runs[0])
    if any(_settings(command, runs[0]) != first for command in commands):
        raise NotUnderstood(
            f"line {commands[0].line}: the commands seem to follow their output; {WAY_OUT}"
        )


def settle(runs: list[Run]) -> None:
    """Sets each run's settings, and fills in a header that was cut."""
    followers: dict[int, list[Run]] = {}
    for run in runs:
        run.settings = tfcnn_flags.settings(None, run.variables, run.is_synthetic)
        if run.commands:
            followers.setdefault(run.commands[0].line, []).append(run)
    for group in followers.values():
        processes = sum(max(1, len(run.own_totals)) for run in group)
        first_runs: dict[int, Run] = {}
        for run in group:
            command = _command_of(run, is_alone=processes == 1)
            if command is None:
                run.remarks.append(
                    f"line {run.commands[-1].line}: this command does not fit a header below it, "
                    "so it is not used for that run"
                )
            elif _starts_both(command, first_runs.setdefault(id(command), run), run):
                _apply(command, run)
            else:
                run.remarks.append(f"line {command.line}: {launches.FIRST_RUN_ONLY}")
    for run in runs:
        if run.device_log.converted:
            options = {**run.settings.options, tfcnn_flags.AUTO_MIXED: True}
            run.settings = replace(run.settings, precision="fp16", options=options)


def _starts_both(command: Call, first: Run, run: Run) -> bool:
    if run is first or command.in_loop or len(run.commands) > 1:
        return True
    are_apart = tfcnn_ranks.are_apart(tfcnn_ranks.part(first), tfcnn_ranks.part(run))
    is_mixed = run.line < first.last_line or run.label != first.label
    return (command.has_launcher or bool(run.label)) and (is_mixed or not are_apart)


def _command_of(run: Run, is_alone: bool) -> Call | None:
    commands = launches.candidates(run.commands, is_alone)
    fitting = [command for command in commands if _fits(command, run)]
    if is_alone and not fitting:
        fitting = [command for command in run.commands if _fits(command, run)]
    if not fitting:
        return None
    last = fitting[-1]
    for command in fitting:
        is_other = not run.header.keys() >= _NEEDED and _flags(command) != _flags(last)
        if is_other or _settings(command, run) != _settings(last, run):
            raise launches.unclear(run.line, command, last)
    if (hidden := tfcnn_flags.hidden(_flags(last))) and last.in_loop and not is_alone:
        raise launches.varying(last.line, f"--{hidden[0]}")
    return last


def _fits(command: Call, run: Run) -> bool:
    asked = _flags(command).values
    model, printed = asked.get("model", "").lower(), (run.value("model") or "").lower()
    # A few models print a longer or a shorter name than the flag's.
    if not (model.startswith((printed, "official")) or printed.startswith(model)):
        return False
    batches = {asked.get("batch_size", "0").lstrip("0"), run.value("batch")} - {"", None}
    gpus = asked.get("num_gpus")
    has_gpus = gpus is None or run.processes > 1 or gpus == str(len(run.listed) or gpus)
    return has_gpus and (len(batches) < 2 or "eval_batch_size" in asked)


def _settings(command: Call, run: Run) -> Settings:
    is_synthetic = run.is_synthetic
    if "dataset" not in run.header:
        is_synthetic = "data_dir" not in _flags(command).values.keys() | _flags(command).unexpanded
    return tfcnn_flags.settings(_flags(command), command.variables, is_synthetic)


def _apply(command: Call, run: Run) -> None:
    run.settings = _settings(command, run)
    if tfcnn_flags.hidden(_flags(command)) or not _flags(command).is_whole:
        run.remarks.append(
            f"line {command.line}: the command does not show all of its flags, "
            "so its run may be pooled with runs that had others"
        )
    if run.totals and not run.header.keys() >= _NEEDED:
        for key, value in tfcnn_flags.header(_flags(command), command.processes).items():
            run.header.setdefault(key, [value])
        run.is_from_command = True
