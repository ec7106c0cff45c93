"""`Save`: the life of one open guarded file, as a state machine with no I/O and no clock.

An `O_APPEND` write is judged at once. Every other change is staged, and is judged as a whole at
the next `flush` or `fsync`. Two facts of FUSE shape the table. A `flush` is not always the last
close, since starting a subprocess sends one. And a shell sends one between the truncation of
`> file` and its first write, so that truncation alone must wait for `release`, where nobody hears
an error.

`STEPS` says what each call does in each state. The step and the gate's answer give the next:

    the file is opened with O_TRUNC                   -> EMPTIED
    STAGE                                             -> STAGED
    the gate lets it land                             -> CLEAN
    the gate holds or refuses the staged text         -> TURNED_DOWN
    the gate holds an append                          -> APPENDS_HELD
    a write could not be staged, so a piece is lost   -> BROKEN

Others may commit while text is staged. `Save.result` then gives what a plain disk would hold, or
names the conflict, for which the text is held.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from wardfs.fs.saves.held_appends import HeldAppends
from wardfs.fs.saves.staged import Committed, Staged
from wardfs.meanwhile import frozen, thawed


class SaveState(Enum):
    CLEAN = auto()
    EMPTIED = auto()
    STAGED = auto()
    TURNED_DOWN = auto()
    APPENDS_HELD = auto()
    BROKEN = auto()


class SaveCall(Enum):
    WRITE = auto()
    APPEND = auto()
    TRUNCATE = auto()
    FLUSH = auto()
    FSYNC = auto()
    RELEASE = auto()


class SaveStep(Enum):
    NONE = auto()
    STAGE = auto()  # change the staged text
    SUBMIT = auto()  # have the gate judge this one append
    JOIN = auto()  # add it to the appends that are held: it must not land without them
    JUDGE = auto()  # have the gate judge the staged text
    FAIL = auto()  # give the last error again


NONE, STAGE, SUBMIT, JOIN, JUDGE, FAIL = SaveStep
# fmt: off
STEPS = {
    #                    WRITE  APPEND  TRUNCATE  FLUSH  FSYNC  RELEASE
    SaveState.CLEAN:        (STAGE, SUBMIT, STAGE,    NONE,  NONE,  NONE),
    SaveState.EMPTIED:      (STAGE, STAGE,  STAGE,    NONE,  JUDGE, JUDGE),
    SaveState.STAGED:       (STAGE, STAGE,  STAGE,    JUDGE, JUDGE, JUDGE),
    SaveState.TURNED_DOWN:  (STAGE, STAGE,  STAGE,    FAIL,  FAIL,  NONE),
    SaveState.APPENDS_HELD: (JOIN,  JOIN,   STAGE,    NONE,  FAIL,  NONE),
    SaveState.BROKEN:       (FAIL,  FAIL,   FAIL,     FAIL,  FAIL,  NONE),
}
# fmt: on

OVERLAP = "another writer changed the same part of it while this one had it open"
GAP = "the writer skipped past the end of its text, which would leave a gap of zeros"
OLD_END = "the writer went to where the file used to end, and not to the end of its own text"


class SaveResult(NamedTuple):
    """What the staged text would make of the file."""

    data: bytes
    conflict: str | None = None  # why it must be held. `data` is then the writer's own text
    is_replayed: bool = False  # it has what others committed meanwhile
    own_size: int | None = None  # where its own text ends, if others' appends follow it


@dataclass(slots=True)
class _Race:
    """What is known of how the staged text stands to other writers. Times are monotonic."""

    began: float
    last: float
    conflict: str | None = None
    has_truncated: bool = False
    found_the_end: float = 0.0  # when its writer had last asked for the size, as it began
    overran: bool = False  # it grew over what another had appended
    follows_text: bool = True  # its offsets are surely those of its base
    is_void_if_replaced: bool = False  # a truncation alone, which any later whole save undoes
    must_cover: int = 0  # it began over another's text of this size, which a disk would leave
    next_offset: int = 0
    sizes_told: set[tuple[int, bool]] = field(default_factory=set)  # since its last change
    tried_at: int | None = None  # the version that it last tried to catch up with
    judged_at: int | None = None  # the version against which it was turned down


@dataclass(slots=True, eq=False)
class Save:
    """One open file's state. Each `now` is the version that is committed at that moment."""

    base: Committed  # what it reads, and what the next staged text is made from
    state: SaveState = SaveState.CLEAN
    error: int = 0  # the errno that FAIL gives
    staged: Staged | None = None
    held: HeldAppends = field(default_factory=HeldAppends)
    has_read: bool = False
    _read_what_was_gone: bool = False
    _asked_size: float = 0.0
    _race: _Race = field(default_factory=lambda: _Race(0, 0))

    def step(self, call: SaveCall) -> SaveStep:
        return STEPS[self.state][call.value - 1]

    @property
    def is_pending(self) -> bool:
        """Is there staged text that the gate has not judged?"""
        return self.state in (SaveState.EMPTIED, SaveState.STAGED)

    @property
    def has_truncated(self) -> bool:
        return self.staged is not None and self._race.has_truncated

    @property
    def reads(self) -> tuple[bool, bool]:
        """Whether it has read, and whether it has read what another had replaced."""
        return self.has_read, self._read_what_was_gone

    @reads.setter
    def reads(self, both: tuple[bool, bool]) -> None:
        self.has_read, self._read_what_was_gone = both

    @property
    def memory(self) -> int:
        return (len(self.staged.data) if self.staged else 0) + self.held.memory

    def take(self, now: Committed) -> None:
        """Go on from the newest version. Nothing may be staged."""
        self.base, self.has_read, self._read_what_was_gone = now, False, False

    def read(self, offset: int, size: int, now: Committed) -> bytes:
        self.has_read = True
        if staged := self.staged:
            self._catch_up(staged, now)
            if staged.appended_in(now) and not self._race.overran:
                self._take_in_appended(staged, now)
            return bytes(memoryview(staged.data)[offset : offset + size])
        part = bytes(memoryview(self.base.text)[offset : offset + size])
        if now.text is not self.base.text:
            self._read_what_was_gone |= part != now.text[offset : offset + size]
        elif offset + len(part) > self.base.size:
            self.base = now
        return part

    def tell_size(self, now: Committed, at: float) -> int:
        """Where the file ends for its writer, who is asking."""
        self._asked_size = at
        if self.staged:
            self._catch_up(self.staged, now)
        return self.end(now)

    def end(self, now: Committed) -> int:
        staged = self.staged
        return len(staged.data) + len(staged.appended_in(now) or b"") if staged else now.size

    def hear_of_size(self, size: int, *, may_be_its_writer: bool) -> None:
        """Note a size that was told to someone else, or for another handle.

        A child may be seeking on this very handle. And the kernel keeps one size for everyone,
        so even the `lseek` of a writer that was told its own may go by this one.
        """
        self._race.sizes_told.add((size, may_be_its_writer))

    def empty(self, at: float) -> None:
        """Stage the truncation of O_TRUNC, as the file is opened."""
        self.truncate(0, self.base, at)
        self.state = SaveState.EMPTIED

    def write(
        self, offset: int | None, data: bytes, now: Committed, at: float, *, knows_base: bool = True
    ) -> None:
        """Stage a write. With no offset it goes at the end.

        `knows_base` is false if the writer may have its offsets from another version.
        """
        if not self.staged and offset in (None, now.size) and not self._read_what_was_gone:
            self.base = now  # it has found the true end
        is_misled = self._is_misled(offset)
        staged, race = self._stage(now, at), self._race
        if race.is_void_if_replaced and staged.appended_in(now) is None and not staged.data:
            staged.base = self.base = now  # its text comes after the other's, as on a disk
            race.conflict, race.must_cover, race.began = None, now.size, at
        race.is_void_if_replaced = False
        appended = staged.appended_in(now)
        end = len(staged.data) + len(appended or b"")
        if is_misled and offset not in (race.next_offset, end):
            race.conflict = OLD_END
        if offset is None or race.conflict == OLD_END:
            offset = end  # so that it writes over none of its own text
        if appended is None:
            race.follows_text &= knows_base
        elif appended and offset > len(staged.data):
            if offset < end:
                race.conflict = race.conflict or OVERLAP
            self._take_in_appended(staged, now)
        elif appended and offset + len(data) > len(staged.data):
            race.overran = True
        staged.write(offset, data)
        race.next_offset = offset + len(data)

    def truncate(self, size: int, now: Committed, at: float) -> None:
        """Stage a truncation. One that has read the file keeps what was appended unseen."""
        if not self.staged and not self.has_read:
            self.base = now
        is_first = not self.staged
        staged, race = self._stage(now, at, is_emptied=size == 0), self._race
        appended = staged.appended_in(now)
        if appended and size > len(staged.data):
            self._take_in_appended(staged, now)
        elif appended and not self.has_read:
            staged.base = self.base = now
        staged.truncate(size)
        race.has_truncated, race.overran = True, False
        race.is_void_if_replaced = appended is not None and (is_first or race.is_void_if_replaced)
        race.is_void_if_replaced &= size <= staged.base.size

    def meet(self, other: "Save", *, was_locked: bool = False) -> None:
        """Note that another open file is landing its text.

        Bytes alone cannot show in which order two writers changed the file's size.
        """
        ours, theirs, race, rival = self.staged, other.staged, self._race, other._race
        if was_locked and not ours:
            self.has_read = False  # what it read was in a turn that is over
        if not (ours and theirs):
            return
        came_after = rival.began > race.last
        race.follows_text &= rival.has_truncated
        if ours.own_from is None or theirs.own_from is None:
            race.is_void_if_replaced = False
        elif rival.has_truncated:
            if not (came_after and race.is_void_if_replaced and theirs.own_from <= ours.own_from):
                race.conflict = race.conflict or OVERLAP
        else:
            only_grew = not theirs.written.within(0, theirs.own_from).spans
            appends = came_after and only_grew and rival.found_the_end > race.last
            if not (appends and race.has_truncated):
                race.conflict = race.conflict or OVERLAP

    def follow(self, old: Committed, new: Committed) -> None:
        """Go on with `new` in place of `old`: the file was moved, or made by appending."""
        if self.base.text is old.text:
            self.base = Committed(new.number if old.number else 0, new.text, self.base.size)
            if self.staged:
                self.staged.base = self.base

    def result(self, now: Committed) -> SaveResult:
        staged, race = self.staged, self._race
        assert staged
        appended = staged.appended_in(now)
        is_whole = staged.own_from == 0 and race.has_truncated and not self.has_read
        if is_whole and race.conflict != OLD_END and staged.data == now.text:
            return SaveResult(frozen(staged.data))
        if appended is None and race.is_void_if_replaced and not race.conflict:
            return SaveResult(bytes(now.text), is_replayed=True)
        conflict = race.conflict or (GAP if staged.has_gap else None)
        if (race.overran and not race.has_truncated) or len(staged.data) < race.must_cover:
            conflict = OVERLAP
        if conflict:
            return SaveResult(frozen(staged.data), conflict)
        if appended:
            return SaveResult(bytes(staged.data + appended), None, True, len(staged.data))
        if appended is not None:
            return SaveResult(frozen(staged.data))
        if replayed := staged.replayed_on(now, follows_text=race.follows_text):
            return SaveResult(bytes(replayed.data), is_replayed=True)
        return SaveResult(frozen(staged.data), OVERLAP)

    def whole_lines(self, now: Committed) -> bytes:
        """The lines that are staged past the committed end, if nothing before it would change."""
        staged = self.staged
        if (
            not staged
            or self.state is not SaveState.STAGED
            or self._race.conflict
            or staged.has_gap
        ):
            return b""
        if staged.appended_in(now) != b"" or not staged.data.startswith(now.text):
            return b""
        return bytes(staged.data[now.size : staged.data.rfind(b"\n") + 1])

    def lines_landed(self, now: Committed) -> None:
        staged = self.staged
        assert staged
        if len(staged.data) == now.size:
            self.landed(now)
            return
        staged.base, staged.own_from = now, now.size
        staged.written = staged.written.within(now.size, len(staged.data))
        self.base, self._race.has_truncated, self._race.must_cover = now, False, 0

    def landed(self, now: Committed, own_size: int | None = None) -> None:
        """Drop the staged text. What follows `own_size` is another's, and still unseen."""
        self.state, self.staged, self.held = SaveState.CLEAN, None, HeldAppends()
        self.take(now if own_size is None else Committed(self.base.number, now.text, own_size))

    def turned_down(self, error: int, now: Committed) -> None:
        self.state, self.error = SaveState.TURNED_DOWN, error
        self._race.judged_at = now.number

    def was_approved(self, now: Committed) -> bool:
        """Has the text that was turned down been committed since?"""
        if self.state is not SaveState.TURNED_DOWN or now.number == self._race.judged_at:
            return False
        return self.staged is not None and self.staged.data == now.text

    def append_held(self, data: bytes, error: int) -> None:
        self.state, self.error = SaveState.APPENDS_HELD, error
        self.held.add(data)

    def broke(self, error: int) -> None:
        self.state, self.error, self.staged, self.held = (
            SaveState.BROKEN,
            error,
            None,
            HeldAppends(),
        )

    def _stage(self, now: Committed, at: float, *, is_emptied: bool = False) -> Staged:
        if not self.staged:
            start = thawed(self.base.text, 0 if is_emptied else self.base.size)
            self.staged, self.held = Staged(self.base, start), HeldAppends()
            conflict = OVERLAP if self._read_what_was_gone else None
            self._race = _Race(at, at, conflict, found_the_end=self._asked_size)
        self.state, self._race.last = SaveState.STAGED, at
        self._race.sizes_told.clear()
        return self.staged

    def _is_misled(self, offset: int | None) -> bool:
        told, has_asked = self._race.sizes_told, self._asked_size > self._race.last
        was_told = (offset, True) in told or (has_asked and (offset, False) in told)
        return was_told and self.staged is not None

    def _catch_up(self, staged: Staged, now: Committed) -> None:
        """Move the staged text onto the newest version, where that is safe."""
        race = self._race
        if staged.appended_in(now) is not None or race.conflict or race.overran:
            return
        if race.is_void_if_replaced or race.tried_at == now.number:
            return
        race.tried_at = now.number
        if replayed := staged.replayed_on(now, follows_text=race.follows_text):
            staged.base, staged.data = now, replayed.data
            staged.written, staged.own_from = replayed.written, replayed.own_from
            self.base, race.follows_text = now, True

    def _take_in_appended(self, staged: Staged, now: Committed) -> None:
        if self._race.overran and not self._race.has_truncated:
            self._race.conflict = self._race.conflict or OVERLAP
        staged.take_in_appended(now)
        self.base, self._race.is_void_if_replaced = now, False
