"""Commands that are clients of the HTTP service, and the two that bring a private one up."""

import typer

from rimline_services.cli.remote import batches, private, results

app = typer.Typer()
app.registered_commands = [
    command for module in (private, batches, results) for command in module.app.registered_commands
]
