"""Which contours to keep: their predicted error, and a diverse choice among them."""
