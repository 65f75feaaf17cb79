"""Make, list and revoke tokens on a running service."""

from typing import Annotated
from urllib.parse import quote

import typer

from bearingwatch.service.cli.options import DataDir, Token, Url, connect, first_token

app = typer.Typer(
    help="Make, list and revoke tokens. Alone, print the local service's first token."
)


@app.callback(invoke_without_command=True)
def first(context: typer.Context, data_dir: DataDir = None) -> None:
    if context.invoked_subcommand is None:
        print(first_token(data_dir))
    elif data_dir:
        context.default_map = {context.invoked_subcommand: {"data_dir": data_dir}}


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who will hold it.")],
    role: Annotated[str, typer.Option(help="sensor, viewer, operator or admin.")],
    bearing: Annotated[
        list[str] | None, typer.Option(help="For a sensor: an id, or a pattern such as 'pump-*'.")
    ] = None,
    url: Url = None,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    wanted = {"name": name, "role": role, "bearings": bearing or []}
    with connect(url, token, data_dir) as client:
        print(client.request("POST", "/tokens", json=wanted)["token"])


@app.command("list")
def list_(url: Url = None, token: Token = None, data_dir: DataDir = None) -> None:
    """Print each token's id, role, name and bearings."""
    with connect(url, token, data_dir) as client:
        for each in client.request("GET", "/tokens")["tokens"]:
            print(each["id"], f"{each['role']:8}", repr(each["name"]), *each["bearings"])


@app.command()
def revoke(
    token_id: Annotated[str, typer.Argument(help="As `token list` shows it.")],
    url: Url = None,
    token: Token = None,
    data_dir: DataDir = None,
) -> None:
    """End a token at once."""
    with connect(url, token, data_dir) as client:
        client.request("DELETE", f"/tokens/{quote(token_id, safe='')}")
