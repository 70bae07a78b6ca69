import sys
from pathlib import Path

from stc.cli.main import main
from stc.shadowing import ROOT

if __name__ == "__main__":
    if sys.path[0] == str(Path.cwd()) and Path.cwd() != ROOT:  # as the `stc` command does, so that no file hides ours
        del sys.path[0]
    main()
