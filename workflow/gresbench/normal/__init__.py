"""Is my number normal? Results beside rated peaks and published results. No gate imports this."""

from gresbench.normal.rows import table

__all__ = ["table"]
