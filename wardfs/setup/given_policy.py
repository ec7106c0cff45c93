"""The file that `protect --policy` names, from which a new ward's ward.toml is copied."""

from dataclasses import dataclass
from pathlib import Path

from wardfs.errors import BadInput
from wardfs.policy import MAX_POLICY_BYTES, POLICY_FILE, Policy, PolicyError, load
from wardfs.text import visible


@dataclass(frozen=True, slots=True)
class GivenPolicy:
    name: str  # for messages
    data: bytes
    policy: Policy


def read(
    file: Path,
    outcome: str = "Nothing was protected",
    way_on: str = f"Give --policy a {POLICY_FILE}, or name a preset with --preset.",
) -> GivenPolicy:
    """Read and check the file. That is done once, so it may be a pipe, and cannot change later."""
    name = visible(str(file))
    try:
        with file.open("rb") as source:
            data = source.read(MAX_POLICY_BYTES + 1)
        return GivenPolicy(name, data, load(data))
    except OSError as error:
        raise BadInput(f"{outcome}: {name} cannot be read: {error.strerror}. {way_on}") from error
    except PolicyError as error:
        raise BadInput(f"{outcome}: {name} is not a valid policy.\n{error}") from error
