"""`python -m rimline_services.cli`, by which the private stack starts its processes."""

import sys

from rimline_services.cli import main

if __name__ == "__main__":
    sys.exit(main())
