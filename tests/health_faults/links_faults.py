"""Paces the link tests' transfers in PyTorch, and makes chosen ones slow, wrong or lost.

`pace` is the seconds that a transfer takes. Each of `faults` has a `kind`, and may name a `host`,
a `device`, a `pair` of hosts, and the `call` (copy_, send, recv or all_reduce) that it applies to.
"""

import os
import time

import injection

SLOWDOWN = 4
MESSAGE = (256, 1024)  # its shape on CPU devices


def install(settings):
    def patch(torch):
        for name in ("send", "recv", "all_reduce"):
            setattr(torch.distributed, name, _paced(torch.distributed, name, settings))
        torch.Tensor.copy_ = _paced(torch.Tensor, "copy_", settings)

    injection.after_import("torch", patch)


def _applies(fault, name):
    from gresbench.slurm import hostlist

    in_pair = "pair" not in fault or fault["pair"] == hostlist.expand(os.environ["SLURM_NODELIST"])
    return in_pair and fault.get("call", name) == name and injection.is_here(fault)


def _paced(owner, name, settings):
    transfer = getattr(owner, name)

    def paced(message, *arguments, **options):
        if message.shape != MESSAGE:
            return transfer(message, *arguments, **options)
        kinds = {fault["kind"] for fault in settings.get("faults", ()) if _applies(fault, name)}
        end = time.monotonic() + settings.get("pace", 0.05) * (SLOWDOWN if "slow" in kinds else 1)
        result = None if "lost" in kinds else transfer(message, *arguments, **options)
        if "wrong" in kinds:
            message[7, 7] += 1
        time.sleep(max(end - time.monotonic(), 0))
        return result

    return paced
