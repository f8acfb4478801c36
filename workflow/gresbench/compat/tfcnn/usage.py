"""What `gresbench tf-cnn --help` prints."""

import textwrap

from gresbench.compat.tfcnn import honoured, others
from gresbench.compat.tfcnn.others import Verdict

_SHORT, _FULL = {"h", "?", "help", "helpshort"}, {"helpfull", "helpxml"}
_OVERVIEW = """\
usage: gresbench tf-cnn [--flagfile=FILE] [--undefok=NAME,...] FLAGS

Runs one benchmark here, with the flags and the log of tf_cnn_benchmarks.

  --model=NAME            such as resnet50, inception3 or vgg16
  --batch_size=N          for each device
  --num_gpus=N            devices to use
  --num_batches=N         steps to time
  --use_fp16              mixed precision
  --forward_only          inference instead of training
  --data_dir=DIR          TFRecord shards; without it, synthetic data
  --variable_update=HOW   such as parameter_server or replicated
  --device=cpu            measure on CPUs

example:
  gresbench tf-cnn --model=resnet50 --batch_size=64 --num_gpus=2 --use_fp16

`gresbench tf-cnn --helpfull` lists every flag, and those that are refused."""
_HEADINGS = {
    Verdict.IGNORED: "Ignored with a remark, since they cannot change the figure:",
    Verdict.REPLACED: "Not applied, with a remark. They tune how the original does the same work:",
    Verdict.REFUSED: "Refused, except at their defaults or where they have no effect:",
}


def asked_for(arguments: list[str]) -> str | None:
    flags = {word.lstrip("-") for word in arguments if word.startswith("-")}
    if flags & _FULL:
        return text()
    return _OVERVIEW if flags & _SHORT else None


def text() -> str:
    values = honoured.define()
    lines = ["usage: gresbench tf-cnn [--flagfile=FILE] [--undefok=NAME,...] FLAGS", ""]
    for flag in map(values.__getitem__, values):
        default = "" if flag.default is None else f" (default: {flag.default})"
        lines += _entry(f"--{flag.name}{default}", flag.help)
    for verdict, heading in _HEADINGS.items():
        lines += ["", heading]
        for group in others.GROUPS:
            if group.verdict is verdict:
                lines += _entry(" ".join(f"--{name}" for name in group.defaults), group.reason)
    return "\n".join(lines)


def _entry(names: str, meaning: str) -> list[str]:
    return [
        indent + line
        for indent, words in (("  ", names), ("      ", meaning))
        for line in textwrap.wrap(words, 74, break_on_hyphens=False)
    ]
