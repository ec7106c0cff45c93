"""Who is in the fleet: invitations, joining and removal. The NATS servers keep others out."""

import asyncio
import json
import secrets
import time

import nats.errors

from wardfs.errors import BadInput, NoDaemon, Refused
from wardfs.fleet import credentials, protocol, subjects, wire
from wardfs.fleet.files import Stored
from wardfs.fleet.hub import server
from wardfs.fleet.hub.identity import Identity
from wardfs.fleet.hub.storage import Storage
from wardfs.fleet.membership import Role, Servers, Ticket


class Member(Stored):
    name: str
    role: Role
    ticket: str  # the name of its ticket's login
    key: str | None = None  # None until it has joined


class Revoked(Stored):
    key: str


class Members:
    def __init__(self, storage: Storage, hub: Identity, servers: Servers, from_here: Servers):
        self._storage, self._hub = storage, hub
        self._servers, self._from_here = servers, from_here
        self._members: dict[str, Member] = {}
        self._revoked: set[str] = set()
        self._turn = asyncio.Lock()

    async def must_be_checked(self) -> None:
        """Refuse servers that let the hub in only because they let anyone in."""
        account = credentials.public(self._hub.fleet_account)
        await self._ask_the_servers(f"$SYS.REQ.ACCOUNT.{account}.CLAIMS.LOOKUP")

    async def load(self) -> None:
        self._members = {each.name: each async for each in self._storage.every("member", Member)}
        self._revoked = {each.key async for each in self._storage.every("revoked", Revoked)}
        if self._revoked:
            await self._tell_the_servers()

    def role_of(self, name: str) -> str | None:
        if name == subjects.LOCAL_OWNER:
            return "owner"
        if name.startswith(subjects.TICKET):
            return "ticket"
        member = self._members.get(name)
        return member.role if member and member.key else None

    def hosts(self) -> list[str]:
        return [name for name in self._members if self.role_of(name) == "host"]

    async def invite(self, asked: protocol.Invite) -> Ticket:
        """Make a ticket, which takes the place of any unused one for that name."""
        async with self._turn:
            if self.role_of(name := asked.name):
                raise BadInput(
                    f"{name} is in the fleet already. Choose another name, or first run "
                    f"`wardfs fleet remove {name}`."
                )
            expires = int(time.time()) + asked.seconds
            login = self._hub.login(subjects.TICKET + secrets.token_hex(8), "ticket", expires)
            await self._keep(Member(name=name, role=asked.role, ticket=login.name))
        return Ticket(
            servers=self._servers, login=login, name=name, role=asked.role, expires=expires
        )

    async def join(self, ticket: str, key: str) -> Member:
        async with self._turn:
            member = next((each for each in self._members.values() if each.ticket == ticket), None)
            if member is None:
                raise Refused(
                    "That ticket has been withdrawn, or a newer one has taken its place. "
                    "Get another from `wardfs fleet invite NAME`."
                )
            if member.key not in (None, key):
                raise Refused(
                    f"That ticket has been used already. If that was not you, run `wardfs fleet "
                    f"remove {member.name}` at once. Each machine needs a ticket of its own."
                )
            await self._keep(member := member.model_copy(update={"key": key}))
            return member

    async def remove(self, name: str) -> None:
        """Revoke a member's key, at which the servers also hang up on it."""
        async with self._turn:
            if (member := self._members.get(name)) is None:
                raise BadInput(f"The fleet has no {name}. `wardfs fleet status` lists its hosts.")
            if member.key:
                await self._storage.put("revoked", member.key, Revoked(key=member.key))
                self._revoked.add(member.key)
                await self._tell_the_servers()
            await self._storage.drop("member", name)
            del self._members[name]

    async def _keep(self, member: Member) -> None:
        await self._storage.put("member", member.name, member)
        self._members[member.name] = member

    async def _tell_the_servers(self) -> None:
        account = self._hub.fleet_jwt(self._revoked)
        answer = await self._ask_the_servers("$SYS.REQ.CLAIMS.UPDATE", account)
        if error := json.loads(answer).get("error"):
            raise NoDaemon(f"The NATS servers refuse the list of removed members: {error}")

    async def _ask_the_servers(self, subject: str, text: str = "") -> bytes:
        async with wire.connected(self._from_here, self._hub.own_login(system=True)) as system:
            try:
                return (await system.nats.request(subject, text.encode(), timeout=5)).data
            except nats.errors.Error:
                raise NoDaemon(
                    "The NATS servers do not check the fleet's credentials, so they are not used. "
                    f"{server.how_to_set_up()}"
                ) from None
