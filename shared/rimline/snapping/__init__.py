"""Moving the chosen contours the last pixel or two onto the photo's own edges."""
