"""`python -m waystop`."""

from waystop.cli import main

main()
