"""`doctor`: look at all that a loop depends on, and name the fix for each fault."""

import click

from loop_engineer.api import doctor
from loop_engineer.base.templates import line
from loop_engineer.cli.options import json_option, print_json


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> None:
    """Check git, the hosts, our files in them and this project. Exits 1 if something would stop a loop."""
    remarks = list(doctor.diagnose())
    failures = sum(remark.state == "fail" for remark in remarks)
    if as_json:
        print_json({"version": 1, "ok": not failures, "remarks": remarks})
    else:
        width = max(len(remark.subject) for remark in remarks)
        for remark in remarks:
            print(f"{remark.state:4}  {remark.subject:{width}}  {line(remark.text)}")
            if remark.fix:
                print(f"{'':{width + 8}}{line(remark.fix)}")
        print(f"\n{failures} to fix." if failures else "\nNothing here would stop a loop.")
    if failures:
        raise click.exceptions.Exit(1)
