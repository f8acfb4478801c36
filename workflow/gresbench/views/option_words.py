"""A case's options in words. One that is not listed here is spelled from its name."""

from gresbench.core.case import OptionValue

_SWITCHES = {
    ("xla", True): "XLA",
    ("compile", True): "compiled",
    ("accuracy", True): "with accuracy",
    ("distortions", True): "with distortions",
    ("fused", False): "unfused",
}
_PHRASES = {
    "tool": "imported from {}",
    "source": "code {}",
    "data_format": "{}",
    "all_reduce": "{} all-reduce",
    "local_parameter_device": "parameters on the {}",
    "optimizer": "{} optimizer",
    "distribution": "{} distribution",
    "seconds": "{} s",
    "data_size": "{} of data",
}
_COUNTED = {
    "steps": "step",
    "warmup_steps": "warm-up step",
    "epochs": "epoch",
    "layers": "layer",
    "streams": "stream",
    "groups": "group",
    "gradient_repacking": "gradient pack",
}


def option_in_words(key: str, value: OptionValue) -> str:
    name = key.replace("_", " ")
    if isinstance(value, bool):
        return _SWITCHES.get((key, value), name if value else f"no {name}")
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    if key in _COUNTED:
        return f"{text} {_COUNTED[key]}{'s' * (text != '1')}"
    if key == "variable_update":
        return f"{text.replace('_', ' ')} updates"
    return _PHRASES[key].format(text) if key in _PHRASES else f"{name} {text}"
