import torch

from gresbench.core.interfaces import Benchmark
from gresbench.core.timing import Step


class Product(Benchmark):
    def __init__(self, case, session):
        super().__init__(case)
        self.session, self.samples_per_step = session, case.batch_size * session.total

    def observed(self):
        return {"precision": self.case.precision, "devices": self.session.total}

    def step(self):
        if self.case.model == "broken":
            raise RuntimeError("broken")
        size = 2**24 if self.case.model == "too_large" else 256
        matrix = torch.rand((size, size), device=self.session.device)
        loss = (matrix @ matrix).mean()
        return lambda: Step(float(loss))


def build(case, session, data):
    return Product(case, session)
