"""The `nonsmooth` command."""

from nonsmooth.cli.parser import main

__all__ = ["main"]
