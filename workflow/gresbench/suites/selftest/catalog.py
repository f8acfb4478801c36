"""The suite's probes, known without loading a framework."""

from gresbench.core.timing import Lengths

SUITE = "selftest"
LOAD, ROUNDING, EXHAUSTION, REPLICAS = "load", "rounding", "exhaustion", "replicas"
TITLES = {
    LOAD: "self-test of the timer",
    ROUNDING: "self-test of rounding",
    EXHAUSTION: "self-test that must run out of memory",
    REPLICAS: "self-test of replicas",
}
# By the kind of device. NVML's readings look back a second, so a GPU needs a longer window.
LENGTHS = {"gpu": Lengths(timed_seconds=5), "cpu": Lengths(timed_seconds=3)}

# The network that the replicas train: 3 x 3 convolutions, a mean over the image, and a classifier.
IMAGE_SIZE, CONVOLUTIONS, CHANNELS, CLASSES, LEARNING_RATE = 32, 3, 128, 10, 0.01
