"""`python -m sidecard` is the `sidecard` command."""

from sidecard.cli import main

if __name__ == "__main__":
    main()
