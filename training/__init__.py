"""What fits the shipped network. Only this package uses PyTorch."""
