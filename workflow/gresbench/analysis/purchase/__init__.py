"""What to buy. page/purchase_ranking.js repeats `ranking` for the reader's own prices."""
