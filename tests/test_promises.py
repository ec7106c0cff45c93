"""Random file operations through a mount, against a model that knows texts and no routes.

After each step the mount, the vault, the history and the proposals must be as the model says. So
nothing landed without a permit (promise 1), the route made no difference (2), no reader saw
anything else (3), and every version and every held text is still there (4).
"""

import itertools
import os
from collections import Counter, defaultdict
from contextlib import suppress

from hypothesis import HealthCheck, seed, settings, stateful
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from tests.fs import syscalls
from tests.fs.spots import OLD, TIERS, Spots, opened
from tests.wards import note
from wardfs.client import Refused

RUNS, STEPS = 15, 50
SEED = int(os.environ.get("WARDFS_TEST_SEED", "1"))
LANDS, EITHER, HELD, REFUSED = range(4)  # the stricter, the larger

names = st.tuples(st.sampled_from(TIERS), st.sampled_from(["note.md", "other.md"]))
edits = st.sampled_from(["grow", "replace", "halve", "reorder", "same"])
picks = st.integers(0, 99)


def verdict(tier, old, new):
    """On changing a file from `old` to `new`. None is no file."""
    if tier == "protected":
        return REFUSED
    if tier == "reviewed" and old != new:
        return HELD
    if tier != "kept" or (new or "").startswith(old or ""):
        return LANDS
    lost = len("".join((Counter(old.split()) - Counter((new or "").split())).elements()))
    if new is None or (lost >= 80 and lost > len("".join(old.split())) / 4):
        return HELD if lost else LANDS
    return EITHER if lost else LANDS  # it depends on what was read, and on earlier losses


def by_truncating(file, data):
    file.write_bytes(data)


def in_place(file, data):
    with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o644), "wb", buffering=0) as out:
        os.pwrite(out.fileno(), data[len(data) // 2 :], len(data) // 2)
        os.pwrite(out.fileno(), data[: len(data) // 2], 0)
        out.truncate(len(data))


def by_way_of_a_temp(over_old, as_new):
    def save(file, data):
        temp = file.with_suffix(".tmp")
        temp.write_bytes(data)
        try:
            (over_old if file.exists() else as_new)(temp, file)
        finally:
            temp.unlink(missing_ok=True)

    return save


ROUTES = {
    "truncate": by_truncating,
    "in place": in_place,
    "rename": by_way_of_a_temp(os.rename, os.rename),
    "exchange or link": by_way_of_a_temp(
        lambda temp, file: syscalls.rename(temp, file, syscalls.EXCHANGE), os.link
    ),
}


class Familiar(stateful.RuleBasedStateMachine):
    def __init__(self, spots, tally):
        super().__init__()
        self.ward, self.client, self.tally = spots.ward, spots.ward.client, tally
        self.spots = {tier: spots(tier) for tier in TIERS}
        self.texts = {(tier, "note.md"): OLD for tier in TIERS}
        self.history = defaultdict(list, {name: [OLD] for name in self.texts})
        self.held = {}  # proposal id: {path: text}
        self.readers, self.writers = [], {}
        self.appended, self.overtaken = {}, set()  # what came while a save was open
        self.topics = (f"topic{n}x" for n in itertools.count())
        self.has_crashed = False

    def path(self, name):
        return f"{self.spots[name[0]].folder}/{name[1]}"

    def file(self, name):
        return self.ward.dir / self.path(name)

    def edited(self, name, how):
        """Never empty: an empty save is judged at release, where no error is heard."""
        lines = (self.texts.get(name) or note(next(self.topics))).splitlines(keepends=True)
        fresh = [note(next(self.topics), 3)]
        half = lines[: len(lines) // 2 + 1]
        ways = {"grow": lines + fresh, "replace": fresh, "halve": half, "reorder": lines[::-1]}
        return "".join(ways.get(how, lines))

    def attempt(self, call, changes, expected=None):
        """`changes` is what each name would hold if the call took effect."""
        if expected is None:
            expected = max(verdict(n[0], self.texts.get(n), new) for n, new in changes.items())
        waiting = self.client.proposals()
        try:
            call()
        except PermissionError:
            assert expected != LANDS
            if expected == REFUSED:
                assert self.client.proposals() == waiting
            else:
                self.must_be_held(changes)
            self.tally[max(expected, HELD)] += 1
        else:
            assert expected <= EITHER
            self.land(changes)
            self.tally[LANDS] += 1

    def land(self, changes):
        for name, text in changes.items():
            if name in self.writers and text != self.texts.get(name):
                self.overtaken.add(name)
            if text is None:
                del self.texts[name]
            elif text != self.texts.get(name):
                self.texts[name] = text
                self.history[name].append(text)

    def texts_of(self, number):
        changed = self.client.proposal(number).edits
        return {each.path: None if each.after is None else each.after.decode() for each in changed}

    def must_be_held(self, changes):
        wanted = {self.path(name): text for name, text in changes.items() if text is not None}
        wanted = wanted or {self.path(name): None for name in changes if name[0] != "free"}
        if len(changes) == 2 and next(iter(wanted)).startswith("free/"):
            wanted = {self.path(next(iter(changes))): None}
        newest_first = (each.id for each in reversed(self.client.proposals()))
        number = next((n for n in newest_first if wanted.items() <= self.texts_of(n).items()), None)
        assert number, wanted
        self.held[number] = {path: text for path, text in wanted.items() if text is not None}

    def one_of(self, pick, among):
        return sorted(among)[pick % len(among)]

    def idle_files(self):
        return self.texts.keys() - self.writers.keys()

    @rule(name=names, how=edits, route=st.sampled_from(sorted(ROUTES)))
    def save(self, name, how, route):
        text = self.edited(name, how)
        route = "rename" if name in self.writers else route
        self.attempt(lambda: ROUTES[route](self.file(name), text.encode()), {name: text})

    @rule(name=names)
    def append(self, name):
        def call():
            with opened(self.file(name), os.O_WRONLY | os.O_APPEND | os.O_CREAT) as out:
                os.write(out, more.encode())

        more = note(next(self.topics), 2)
        grown, overtaken = self.texts.get(name, "") + more, set(self.overtaken)
        self.attempt(call, {name: grown})
        if name in self.writers and self.texts[name] == grown:
            self.appended[name] += more
            self.overtaken = overtaken

    @rule(pick=picks, size=st.sampled_from([0, 100, -10]))
    def truncate(self, pick, size):
        name = self.one_of(pick, self.idle_files())
        text = self.texts[name][:size]
        self.attempt(lambda: os.truncate(self.file(name), len(text)), {name: text})

    @rule(pick=picks)
    def delete(self, pick):
        name = self.one_of(pick, self.idle_files())
        self.attempt(self.file(name).unlink, {name: None})

    @rule(pick=picks, to=names)
    def move(self, pick, to):
        source = self.one_of(pick, self.idle_files())
        if source == to or to in self.writers:
            return
        changes = {source: None, to: self.texts[source]}
        stays_kept = source[0] == to[0] == "kept"
        expected = verdict("kept", self.texts.get(to), changes[to]) if stays_kept else None
        self.attempt(lambda: os.rename(self.file(source), self.file(to)), changes, expected)

    @rule(pick=picks, how=edits)
    def begin_a_save(self, pick, how):
        name = self.one_of(pick, self.idle_files())
        if name[0] not in ("protected", "free"):
            text, out = self.edited(name, how), os.open(self.file(name), os.O_WRONLY | os.O_TRUNC)
            if text != self.texts[name] and text.startswith(self.texts[name]):
                text = f"top\n{text}"  # or its new lines would land by themselves, after a pause
            os.write(out, text.encode())
            self.writers[name] = out, text
            self.overtaken.discard(name)
            self.appended[name] = ""

    @precondition(lambda self: self.writers)
    @rule(pick=picks)
    def finish_a_save(self, pick):
        name = self.one_of(pick, self.writers)
        out, text = self.writers.pop(name)
        if name in self.overtaken and text != self.texts[name]:
            self.attempt(lambda: os.close(out), {name: text}, HELD)
        else:
            text += "" if text == self.texts[name] else self.appended[name]
            self.attempt(lambda: os.close(out), {name: text})

    @rule(pick=picks)
    def keep_open_for_reading(self, pick):
        name = self.one_of(pick, self.texts)
        if name[0] != "free":
            self.readers.append((os.open(self.file(name), os.O_RDONLY), self.texts[name]))

    @rule(name=names, how=edits)
    def owner_saves(self, name, how):
        if name[0] != "free":
            text = self.edited(name, how)
            self.client.put(self.path(name), text.encode())
            self.land({name: text})

    @precondition(lambda self: self.held)
    @rule(pick=picks)
    def owner_approves(self, pick):
        proposal = self.client.proposal(self.one_of(pick, self.held))
        if len(proposal.edits) == 1 and (after := proposal.edits[0].after) is not None:
            tier, _, file = proposal.edits[0].path.split("/")
            with suppress(Refused):  # decided already, or its file has changed since
                self.client.approve(proposal)
                self.land({(tier, file): after.decode()})
                self.tally["approved"] += 1

    @precondition(lambda self: len(self.held) > 4 and not self.has_crashed)
    @rule()
    def daemon_is_killed(self):
        self.ward.kill()
        self.close_all()
        self.ward.mount()
        self.has_crashed = True
        self.tally["killed"] += 1

    @invariant()
    def the_mount_and_the_vault_hold_the_models_texts(self):
        found = {(t, n): text for t, spot in self.spots.items() for n, text in spot.files().items()}
        assert found == self.texts
        for name in self.idle_files():  # a writer is told the size of its own text
            assert self.file(name).stat().st_size == len(found[name])

    @invariant()
    def open_readers_have_a_committed_version(self):
        committed = {text for texts in self.history.values() for text in texts}
        for descriptor, _ in self.readers:
            assert os.pread(descriptor, 1 << 20, 0).decode() in committed

    @invariant()
    def the_newest_versions_and_the_held_texts_are_on_record(self):
        for name, text in self.texts.items():
            assert name[0] == "free" or self.client.read(self.path(name)).decode() == text
        for number, texts in self.held.items():
            assert texts.items() <= self.texts_of(number).items()

    def close_all(self):
        for descriptor, _ in (*self.readers, *self.writers.values()):
            with suppress(OSError):
                os.close(descriptor)
        self.readers, self.writers = [], {}

    def teardown(self):
        try:
            for (tier, file), texts in self.history.items():
                if tier != "free":
                    recorded = self.spots[tier].versions(file)
                    assert without_repeats(recorded) == without_repeats(texts)
        finally:
            self.close_all()
        for proposal in self.client.proposals():
            self.client.reject(proposal)


def without_repeats(texts):
    return [text for text, _ in itertools.groupby(texts)]


def test_random_operations_keep_promises_1_to_4(make_ward):
    spots, tally = Spots(make_ward, 2 * RUNS), Counter()
    stateful.run_state_machine_as_test(
        seed(SEED)(lambda: Familiar(spots, tally)),
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=STEPS,
            phases=["generate"],  # each run uses up folders, so there are none to shrink with
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert tally.keys() == {LANDS, HELD, REFUSED, "approved", "killed"}, tally
