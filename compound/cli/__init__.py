"""The command line. Nothing outside this package knows Typer or Rich."""
