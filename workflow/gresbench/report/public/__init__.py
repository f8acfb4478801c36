"""--public: a copy of runs' records that holds only what is listed as allowed, and its report.

The page is built from the copy, so it cannot show what the copy does not hold.
"""
