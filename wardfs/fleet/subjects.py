"""The NATS subjects, and who may use which. The server enforces that.

A question travels on `wardfs.ask.TO.FROM.…`, and its answer on `wardfs.answer.TO.FROM.…`. A member
may publish only with its own name in the sender's place, so the subject says who is speaking. The
reply subject of a message is its sender's to choose, and so nobody ever answers to that.
"""

HUB = "_hub"  # no member's name starts with an underscore
LOCAL_OWNER = "_owner"
TICKET = "_ticket-"


def _token(name: str) -> str:
    return name.replace(".", "~")


def question(to: str, sender: str, number: str) -> str:
    return f"wardfs.ask.{_token(to)}.{_token(sender)}.{number}"


def answer_to(question: str) -> str:
    return "wardfs.answer." + question.removeprefix("wardfs.ask.")


def sender_of(question: str) -> str:
    return question.split(".")[3].replace("~", ".")


def events(host: str, ward: str) -> str:
    return f"wardfs.events.{_token(host)}.{ward}"


def state(kind: str, name: str) -> str:
    return f"wardfs.state.{kind}.{_token(name)}"


def permissions(name: str, role: str) -> dict[str, object]:
    """What a host, an owner or the holder of a ticket may publish and subscribe to."""
    to_me = question(name, "*", ">")
    publish = [question("*" if role == "owner" else HUB, name, ">")]
    subscribe = [answer_to(question("*", name, ">"))]
    if role == "host":
        publish.append(answer_to(to_me))
        subscribe.append(to_me)
    return {"pub": {"allow": publish}, "sub": {"allow": subscribe}}
