"""`python -m wrig`."""

from wrig.cli import main

main()
