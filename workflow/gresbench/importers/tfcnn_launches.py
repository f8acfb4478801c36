"""Matches each run of tf_cnn_benchmarks with the command that started it."""

from collections.abc import Mapping
from dataclasses import replace

from gresbench.importers import tfcnn_flags
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.tfcnn_commands import Command, Export
from gresbench.importers.tfcnn_flags import Settings
from gresbench.importers.tfcnn_runs import Run

_NEEDED = {"model", "mode", "devices", "batch", "global_batch"}
_MOST_COMMANDS = 50  # different ones in a row, with no output between them
_WAY_OUT = "keep each command just above its own output, or delete the commands"


def attach(
    runs: list[Run], commands: Mapping[str, list[Command]], exports: Mapping[str, list[Export]]
) -> None:
    """Gives each run the commands last echoed before it, under its own label or under none."""
    events: list[tuple[int, str, Export | Command | Run]] = []
    events += [(export.line, label, export) for label in exports for export in exports[label]]
    events += [(command.line, label, command) for label in commands for command in commands[label]]
    events += [(run.line, run.label, run) for run in runs]
    latest: dict[str, list[Command]] = {}
    variables: dict[str, dict[str, str | None]] = {}
    answered: set[str] = set()  # labels whose latest commands have been followed by output
    for _, label, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, Export):
            variables.setdefault(label, {})[event.name] = event.value
            continue
        merged = variables.get("", {}) | variables.get(label, {})
        current = {name: value for name, value in merged.items() if value is not None}
        if isinstance(event, Command):
            if label in answered or label not in latest:
                latest[label] = []
            answered.discard(label)
            event.variables = current | event.variables
            if len(latest[label]) > 1 and _are_alike(latest[label][-1], event):
                latest[label].pop()  # each of many ranks may echo it
            latest[label].append(event)
        else:
            echoed = [latest[key] for key in ("", label) if key in latest]
            event.commands = max(echoed, key=lambda batch: batch[-1].line, default=[])
            event.variables = current
            answered |= {"", label}
    _check_order(runs, commands.get("", []))


def _are_alike(one: Command, other: Command) -> bool:
    return (one.flags, one.variables) == (other.flags, other.variables)


def _check_order(runs: list[Run], commands: list[Command]) -> None:
    """A wrapper may echo each command after its output. Then each would go to the wrong run."""
    if len(commands) < 2 or not runs or runs[0].commands or commands[-1].line < runs[-1].line:
        return
    first = _settings(commands[0], runs[0])
    if any(_settings(command, runs[0]) != first for command in commands):
        raise NotUnderstood(
            f"line {commands[0].line}: the commands seem to follow their output; {_WAY_OUT}"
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
        used: set[int] = set()
        for run in group:
            command = _command_of(run, is_alone=processes == 1)
            if command is None:
                run.remarks.append(
                    f"line {run.commands[-1].line}: this command does not fit a header below it, "
                    "so it is not used for that run"
                )
            elif command.line in used and not _starts_several(command, run):
                run.remarks.append(
                    f"line {command.line}: this command is used only for the first run below it; "
                    "copy it above each other run that it started"
                )
            else:
                used.add(command.line)
                _apply(command, run)
    for run in runs:
        if run.device_log.converted:
            options = {**run.settings.options, tfcnn_flags.AUTO_MIXED: True}
            run.settings = replace(run.settings, precision="fp16", options=options)


def _starts_several(command: Command, run: Run) -> bool:
    return command.has_launcher or command.in_loop or bool(run.label) or len(run.commands) > 1


def _command_of(run: Run, is_alone: bool) -> Command | None:
    commands = run.commands[-1:] if is_alone else run.commands
    if len(commands) > _MOST_COMMANDS:
        raise NotUnderstood(f"line {commands[0].line}: too many commands in a row; {_WAY_OUT}")
    fitting = [command for command in commands if _fits(command, run)]
    if is_alone and not fitting:
        fitting = [command for command in run.commands if _fits(command, run)]
    if not fitting:
        return None
    last = fitting[-1]
    for command in fitting:
        is_other = not run.header.keys() >= _NEEDED and command.flags != last.flags
        if is_other or _settings(command, run) != _settings(last, run):
            raise NotUnderstood(
                f"line {run.line}: this run may be of the command in line {command.line} "
                f"or of the one in line {last.line}, and they differ; {_WAY_OUT}"
            )
    if (hidden := tfcnn_flags.hidden(last.flags)) and last.in_loop and not is_alone:
        raise NotUnderstood(
            f"line {last.line}: --{hidden[0]} is a variable, so the runs below may differ in it; "
            "put each run's own command above its output"
        )
    return last


def _fits(command: Command, run: Run) -> bool:
    asked = command.flags.values
    model, printed = asked.get("model", "").lower(), (run.value("model") or "").lower()
    # A few models print a longer or a shorter name than the flag's.
    if not (model.startswith((printed, "official")) or printed.startswith(model)):
        return False
    batches = {asked.get("batch_size", "0").lstrip("0"), run.value("batch")} - {"", None}
    gpus = asked.get("num_gpus")
    has_gpus = gpus is None or run.processes > 1 or gpus == str(len(run.listed) or gpus)
    return has_gpus and (len(batches) < 2 or "eval_batch_size" in asked)


def _settings(command: Command, run: Run) -> Settings:
    is_synthetic = run.is_synthetic
    if "dataset" not in run.header:
        is_synthetic = "data_dir" not in command.flags.values.keys() | command.flags.unexpanded
    return tfcnn_flags.settings(command.flags, command.variables, is_synthetic)


def _apply(command: Command, run: Run) -> None:
    run.settings = _settings(command, run)
    if tfcnn_flags.hidden(command.flags) or not command.flags.is_whole:
        run.remarks.append(
            f"line {command.line}: the command does not show all of its flags, "
            "so its run may be pooled with runs that had others"
        )
    if run.totals and not run.header.keys() >= _NEEDED:
        for key, value in tfcnn_flags.header(command.flags, command.processes).items():
            run.header.setdefault(key, [value])
        run.is_from_command = True
