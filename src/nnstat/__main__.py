"""`python -m nnstat`."""

from nnstat._cli import main

if __name__ == "__main__":
    main()
