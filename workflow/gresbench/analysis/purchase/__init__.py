"""What to buy. report/page/purchase.js repeats `ranking` for the reader's own prices."""
