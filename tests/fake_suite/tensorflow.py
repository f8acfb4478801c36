import tensorflow as tf

from gresbench.core.interfaces import Benchmark
from gresbench.core.timing import Step


class Product(Benchmark):
    def __init__(self, case, devices):
        super().__init__(case)
        self.devices, self.samples_per_step = devices, case.batch_size * devices.total

    def observed(self):
        return {"precision": self.case.precision, "devices": self.devices.total}

    def step(self):
        if self.case.model == "broken":
            raise RuntimeError("broken")
        size = 2**24 if self.case.model == "too_large" else 256
        with tf.device(self.devices.names[0]):
            matrix = tf.random.uniform((size, size))
            return Step(float(tf.reduce_mean(matrix @ matrix)))


def build(case, devices, data):
    return Product(case, devices)
