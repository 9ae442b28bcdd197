"""`rumen webhook`."""

import sys
from typing import Annotated, Literal

import typer

from rumen.cli.output import AsJson, print_json, say
from rumen.cli.running import on_store
from rumen.cli.spaces import checked, choose, print_by_space, shown
from rumen.text.ids import short_id

app = typer.Typer()
webhook = typer.Typer(
    help="Send a space's insights, questions and doctrine to a URL.",
    epilog="Example: rumen webhook add https://example.com/hook",
    no_args_is_help=True,
)
app.add_typer(webhook, name="webhook")

OnlyIn = Annotated[str | None, typer.Option(metavar="S", callback=checked, help="Only this space's.")]


@webhook.command(epilog="Example: rumen webhook add https://example.com/hook --space ana")
def add(
    url: Annotated[str, typer.Argument(metavar="URL", help="Where to post. `-` reads it from stdin.")],
    space: Annotated[
        str | None,
        typer.Option(metavar="S", callback=choose, help="The one space it serves. Default: RUMEN_SPACE, or `default`."),
    ] = None,
    format: Annotated[
        Literal["standard", "slack"], typer.Option(help="Standard Webhooks, or a Slack message.")
    ] = "standard",
    as_json: AsJson = False,
) -> None:
    """Add a webhook, and print its signing secret. That cannot be shown again."""
    from rumen.features.delivery import webhooks

    address = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if url == "-" else url
    added = on_store(lambda conn: webhooks.add(conn, address, format))
    if as_json:
        print_json(added.public() | {"secret": added.secret})
    else:
        say(f"Added the webhook {short_id(added.id)}, for the space {shown(added.space)}.")
        if format == "standard":
            say(f"Its signing secret is shown only now: {added.secret}")


@webhook.command("list", epilog="Example: rumen webhook list --space ana")
def list_webhooks(space: OnlyIn = None, as_json: AsJson = False) -> None:
    """Show the webhooks, oldest first, without the secret parts of their addresses."""
    from rumen.features.delivery import webhooks

    found = on_store(lambda conn: webhooks.listed(conn, space))
    if as_json:
        for each in found:
            print_json(each.public())
    elif found:
        print_by_space(
            [
                {"id": short_id(each.id)}
                | {name: each.public()[name] or "-" for name in ("url", "format", "waiting", "problem", "space")}
                for each in found
            ]
        )
    else:
        say("No webhooks. Add one with `rumen webhook add URL`.")


@webhook.command(epilog="Example: rumen webhook remove 1a2b3c4d")
def remove(
    named: Annotated[str, typer.Argument(metavar="ID", help="Its id, or the first 8 digits of that.")],
    space: OnlyIn = None,
    as_json: AsJson = False,
) -> None:
    """Remove a webhook, with all that it has yet to be sent."""
    from rumen.features.delivery import webhooks

    removed = on_store(lambda conn: webhooks.remove(conn, named, space))
    if as_json:
        print_json(removed.public())
    else:
        say(f"Removed the webhook {short_id(removed.id)}, of the space {shown(removed.space)}.")
