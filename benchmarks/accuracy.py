"""Try ways to be more accurate on unseen sources, and measure each method alone.

    python benchmarks/accuracy.py CORPUS FOLDER [SECTION...]

Features are kept in FOLDER, so a section is quick the second time. Empty it when a describer changes.
"""

import argparse
from importlib import import_module
from pathlib import Path

SECTIONS = ("pictures", "faces", "large_faces", "tuning", "edits", "speech", "footage", "costs")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    for name in given.sections or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        import_module(f"trials.{name}").main(given.corpus, given.folder)


if __name__ == "__main__":
    main()
