"""Measures each row of docs/performance.md beside its peer. Linux only."""

import argparse
import importlib
import re

from measuring import Effort

from support.process import ROOT

GROUPS = ["serving", "driving", "seeing", "living"]
HEAD = "| Work | beamng-mock | Peer | Result | Target | Met |\n|---|---|---|---|---|---|"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append")
    parser.add_argument("--quick", action="store_true", help="only see that they run; the figures mean nothing")
    parser.add_argument("--write", action="store_true", help="put the table into the manual")
    options, lines = parser.parse_args(), [HEAD]
    if options.write and (options.only or options.quick):
        parser.error("the manual takes only a whole run")
    print(HEAD, flush=True)
    for group in options.only or GROUPS:
        for row in importlib.import_module(group).rows(Effort(options.quick)):
            lines.append(str(row))
            print(row, flush=True)
    if options.write:
        page = ROOT / "docs/performance.md"
        page.write_text(
            re.sub(r"^\| Work \|.*\n(\|.*\n)*", "\n".join(lines) + "\n", page.read_text(), flags=re.MULTILINE)
        )


if __name__ == "__main__":
    main()
