"""The entry point of `python -m nedviewer`."""

from nedviewer.cli.main import main

if __name__ == "__main__":
    main(prog_name="nedviewer")
