"""`dmmkit learners`."""

from dmmkit.cli.common import Json, show


def learners(as_json: Json = False) -> None:
    """List the installed learners and their settings."""
    from dmmkit.models.listing import Listing

    show(Listing.installed(), as_json)
