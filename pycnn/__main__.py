"""`python -m pycnn` is the `pycnn` command."""

from pycnn.cli import main

if __name__ == "__main__":
    main()
