"""`rumen token`."""

from typing import Annotated

import typer

from rumen.cli.output import AsJson, print_json, say
from rumen.cli.running import on_store
from rumen.cli.spaces import checked, print_by_space, shown
from rumen.text.ids import short_id

app = typer.Typer()
token = typer.Typer(
    help="Give out API tokens that reach one space.",
    epilog="Example: rumen token create --space ana",
    no_args_is_help=True,
)
app.add_typer(token, name="token")


@token.command(epilog="Example: rumen token create --space ana --read-only")
def create(
    space: Annotated[str, typer.Option(metavar="S", callback=checked, help="The only space that it reaches.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="Let it add and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from rumen.ops import space_tokens

    secret, grant = on_store(lambda conn: space_tokens.create(conn, space, read_only=read_only))
    if as_json:
        print_json(vars(grant) | {"token": secret})
    else:
        say(secret)


@token.command("list", epilog="Example: rumen token list --space ana")
def list_tokens(
    space: Annotated[str | None, typer.Option(metavar="S", callback=checked, help="Only this space's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the tokens that work, oldest first."""
    from rumen.ops import space_tokens

    found = on_store(lambda conn: space_tokens.listed(conn, space))
    if as_json:
        for each in found:
            print_json(each)
    elif found:
        print_by_space(
            [
                {
                    "id": short_id(each.id),
                    "created": f"{each.created_at.astimezone():%Y-%m-%d %H:%M}",
                    "may": "read" if each.read_only else "write",
                    "space": each.space,
                }
                for each in found
            ]
        )
    else:
        say("No tokens. Make one with `rumen token create --space S`.")


@token.command(epilog="Example: rumen token revoke 1a2b3c4d")
def revoke(
    named: Annotated[str, typer.Argument(metavar="ID", help="Its id, the first 8 digits of that, or the token.")],
    as_json: AsJson = False,
) -> None:
    """Stop a token from working, at once."""
    from rumen.ops import space_tokens

    grant = on_store(lambda conn: space_tokens.revoke(conn, named))
    if as_json:
        print_json(grant)
    else:
        say(f"Revoked {short_id(grant.id)}, of the space {shown(grant.space)}.")
