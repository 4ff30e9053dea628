"""What `rimline fit` learns from images with ground truth."""
