"""Small logs and a table of our own, and ways to import them, for the other tests of import."""

from gresbench.importers import command, detect, naming
from gresbench.results import imports

NO_GPU = "Skipping registering GPU devices...\n"
OOM = "Traceback (most recent call last):\nerrors_impl.ResourceExhaustedError: OOM\n"
AI = """\
>>   AI-Benchmark-v.0.1.2
*  TF Version: 2.9.1
*  CPU: N/A
*  CPU RAM: 8 GB
*  GPU/0: Acme G1
1/19. MobileNet-V2
1.1 - inference | batch=50, size=224x224: 125 ± 2 ms
1.2 - training  | batch=50, size=224x224: 250 ± 3 ms
"""
AI_END = "Device Inference Score: 6000\nDevice Training Score: 0\nDevice AI Score: 6000\n"
MXNET = """\
INFO:root:gru inference benchmark.
INFO:root:For BS = 8, Layers = 2, Shape=[8, 5, 16, 32], SPS=900.125 sps
INFO:root:gru inference benchmark.
INFO:root:For BS = 1, Layers = 1, Shape=[1, 5, 16, 32], latency=0.002000 ms
INFO:root:For BS = 1, Layers = 1, Shape=[1, 5, 16, 32], latency=0.004000 ms
INFO:root:For BS = 1, Layers = 1, Shape=[1, 5, 16, 32], latency=0.008000 ms
"""
TABLE = """\
Model,Mode,GPU,GPUs,Batch size,Images/sec
ResNet-50,training,Acme G1,1,64,310.5
ResNet-50,training,Acme G1,2,64,602
VGG-16,training,Acme G1,2,256,OOM
"""


def tf(total=200.0, *, gpus=2, name="Acme G1", loss="7.100", horovod=False, **header):
    """A log. With no total it stops in its warm-up."""
    devices = [f"{'horovod' if horovod else ''}/gpu:{index}" for index in range(gpus)]
    facts = {"version": "1.15", "model": "vgg16", "data": "imagenet (synthetic)"}
    facts |= {"mode": "training"} | header
    lines = [
        f"Created TensorFlow device (/device:GPU:{index} with 9 MB memory) -> physical GPU "
        f"(device: {index}, name: {name}, pci bus id: 0)"
        for index in range(gpus if name else 0)
    ]
    lines += [f"TensorFlow:  {facts['version']}", f"Model:       {facts['model']}"]
    lines += [f"Dataset:     {facts['data']}", f"Mode:        {facts['mode']}"]
    lines += [f"Batch size:  {32 * gpus} global", "32.0 per device", "Num batches: 10"]
    lines += [f"Devices:     {devices}", f"Variables:   {'horovod' if horovod else 'replicated'}"]
    lines += ["==========", "Running warm up"]
    if total:
        rate = total / (gpus if horovod else 1)
        lines += [f"10\timages/sec: {rate:.1f} +/- 0.1 (jitter = 0.2)\t{loss} 1600000000"]
        lines += [f"total images/sec: {total:.2f}"]
    return "\n".join(lines) + "\n"


def untotalled(content):
    return content[: content.index("total images")]


def rows_of(content):
    entries = naming.entries(detect.readings(content.encode()), "log", naming.Labels())
    return [row for entry in entries for row in entry["rows"]]


def outcomes(content):
    return [(row["status"], row.get("throughput")) for row in rows_of(content)]


def load(run, *contents, name="file", target=None, precision=None, path_pattern=None):
    paths = [run.with_name(f"{name}{number}") for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return command.main(paths, run, target=target, precision=precision, path_pattern=path_pattern)


def column(run, key):
    return [row.get(key) for row in imports.measurement_rows(run)]
