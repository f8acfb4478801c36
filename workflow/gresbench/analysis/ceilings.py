"""What the analysis asks about the limits of the hardware."""

from gresbench.analysis.scaling import Point
from gresbench.analysis.summary import Summary


class Ceilings:
    """This one knows of none. The suite that measures them has a subclass."""

    def gflops(self, summary: Summary) -> float | None:
        """The most that one device does in the precision that the case computed in."""
        return None

    def on_input(self, real: Summary, rate_if_fed: float) -> tuple[str, str | None]:
        """Sentences on a case that its input holds back, and the cause: cores, storage or None."""
        return "", None

    def on_exchange(self, point: Point) -> str:
        """A sentence on a case that scales poorly."""
        return ""
