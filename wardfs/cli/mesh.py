"""mesh: its commands. The work of each is loaded only when it is called."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli.output import AsJson

app = typer.Typer(name="mesh", help="Let agents message each other.", no_args_is_help=True)


class Intent(StrEnum):
    NOTIFY = "notify"
    SUGGEST = "suggest"
    STEER = "steer"
    INTERRUPT = "interrupt"


class Decision(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DEFERRED = "deferred"


_ANCHOR = typer.Option("--trust-anchor", metavar="FILE", help="The verifier's key, in JSON.")
Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The mesh's database, if not wardfs's own."),
]
Task = Annotated[str, typer.Argument(metavar="TASK", help="Its name, or its incarnation's id.")]
Source = Annotated[str, typer.Argument(metavar="FROM", help="A task.")]
Target = Annotated[str, typer.Argument(metavar="TO", help="A task.")]
MessageId = Annotated[str, typer.Argument(metavar="MESSAGE", help="Its id.")]
File = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command(rich_help_panel="Run")
def serve(
    socket: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Else, beside the database.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Listen on loopback instead. 0 is any."),
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Serve ThreadMesh, and carry the messages of the wards that have joined."""
    from wardfs.cli import mesh_running

    mesh_running.serve(db, socket, port, as_json)


@app.command(rich_help_panel="Run", context_settings={"allow_interspersed_args": True})
def acp(
    task: Task,
    command: Annotated[list[str], typer.Argument(metavar="-- CMD", help="Such as: gemini --acp")],
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept each suggestion that a grant lets through.")
    ] = False,
    stay: Annotated[bool, typer.Option("--stay", help="Go on when the input has ended.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Run an ACP agent as TASK. Each line of input is a prompt of yours."""
    from wardfs.cli import mesh_running

    mesh_running.acp(db, task, command, accept, stay, as_json)


@app.command(rich_help_panel="Who may do what")
def join(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What its familiar is called.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Put a ward on the mesh: its familiar as NAME, and itself as NAME.ward."""
    from wardfs.cli import mesh_members

    mesh_members.join(ctx, db, name, as_json)


@app.command(rich_help_panel="Who may do what")
def register(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    harness: Annotated[str, typer.Option(metavar="NAME", help="What runs it.")] = "unknown",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Register a task that has no ward."""
    from wardfs.cli import mesh_members

    mesh_members.register(db, name, harness, as_json)


@app.command(rich_help_panel="Who may do what")
def retire(task: Task, db: Db = None, as_json: AsJson = False) -> None:
    """End a task, with its grants and tokens. A ward and its familiar leave together."""
    from wardfs.cli import mesh_members

    mesh_members.retire(db, task, as_json)


@app.command(rich_help_panel="Who may do what")
def grant(
    source: Source,
    target: Target,
    intents: Annotated[
        list[Intent] | None,
        typer.Option("--intent", case_sensitive=False, help="Else notify and suggest. Repeatable."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="When it ends.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Let one task write to another. A reply needs a grant of its own."""
    from wardfs.cli import mesh_members

    mesh_members.grant(db, source, target, [each.value for each in intents or ()], until, as_json)


@app.command(rich_help_panel="Who may do what")
def token(
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="For a task.")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="For an owner of tasks. You are principal.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="For one who acts across owners.")
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Issue a bearer token, and print it this once."""
    from wardfs.cli import mesh_members

    mesh_members.token(db, task, user, policy, as_json)


@app.command(rich_help_panel="Who may do what")
def revoke(
    id: Annotated[str, typer.Argument(metavar="ID", help="As `mesh status` shows it.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """End a grant or a token, at once."""
    from wardfs.cli import mesh_members

    mesh_members.revoke(db, id, as_json)


@app.command(rich_help_panel="Who may do what")
def status(db: Db = None, as_json: AsJson = False) -> None:
    """List the tasks, and the grants and tokens in force."""
    from wardfs.cli import mesh_members

    mesh_members.status(db, as_json)


@app.command(rich_help_panel="Messages")
def send(
    source: Source,
    target: Target,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="After --, if it starts with -.")],
    intent: Annotated[Intent, typer.Option(case_sensitive=False)] = Intent.SUGGEST,
    path: Annotated[
        str | None,
        typer.Option("--path", metavar="PATH", help="Suggest adding TEXT to this file of a ward."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="TEXT is all of that file.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "No reason was given.",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Send a message from one of your tasks, marked as written by you."""
    from wardfs.cli import mesh_messages

    words = mesh_messages.Words(intent.value, text, reason, path, replace)
    mesh_messages.send(db, source, target, words, as_json)


@app.command(rich_help_panel="Messages")
def mailbox(task: Task, db: Db = None, as_json: AsJson = False) -> None:
    """List the messages that wait for a task."""
    from wardfs.cli import mesh_messages

    mesh_messages.mailbox(db, task, as_json)


@app.command(rich_help_panel="Messages")
def respond(
    message: MessageId,
    decision: Annotated[Decision, typer.Argument(case_sensitive=False)],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Decide on a message, for the task that it was sent to."""
    from wardfs.cli import mesh_messages

    mesh_messages.respond(db, message, decision.value, as_json)


@app.command(rich_help_panel="Messages")
def inspect(message: MessageId, db: Db = None, as_json: AsJson = False) -> None:
    """Show a message, who sent it, and all that became of it."""
    from wardfs.cli import mesh_messages

    mesh_messages.inspect(db, message, as_json)


@app.command(rich_help_panel="Messages")
def attest(
    file: File, anchor: Annotated[Path, _ANCHOR], db: Db = None, as_json: AsJson = False
) -> None:
    """Record a verifier's signed attestation of a message's outcome."""
    from wardfs.cli import mesh_messages

    mesh_messages.attest(db, file, anchor, as_json)


@app.command(rich_help_panel="Messages")
def purge(
    before: Annotated[str, typer.Option(metavar="TIME", help="Such as '30 days ago'.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Remove the content of what had expired by then. Ids, digests and states stay."""
    from wardfs.cli import mesh_messages

    mesh_messages.purge(db, before, as_json)


@app.command(rich_help_panel="Messages")
def validate(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="envelope, relationship-grant, ...")],
    file: File,
    anchor: Annotated[Path | None, _ANCHOR] = None,
    as_json: AsJson = False,
) -> None:
    """Check a JSON file against the protocol. An invalid one exits 1."""
    from wardfs.cli import mesh_messages

    mesh_messages.validate(kind, file, anchor, as_json)


COMMANDS = (app,)
