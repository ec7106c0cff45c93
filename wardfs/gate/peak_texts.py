"""Remembers the earlier versions that `keep` has lately read, as each save reads the same few."""

from collections import OrderedDict

from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.store.texts.history import Peak
from wardfs.text import Bytes

_MOST_BYTES = 32 << 20
_MOST_TEXTS = 16


class PeakTexts:
    def __init__(self, store: Store) -> None:
        self._contents = store.contents
        self._texts: OrderedDict[Peak, Bytes] = OrderedDict()
        store.ledger.listeners.append(self._hear)

    def of(self, peak: Peak) -> Bytes:
        texts = self._texts
        if peak not in texts:
            text = self._contents.load(peak.content)
            if len(text) > _MOST_BYTES // 3:  # a file's few would only push each other out
                return text
            texts[peak] = text
            while len(texts) > _MOST_TEXTS or sum(map(len, texts.values())) > _MOST_BYTES:
                texts.popitem(last=False)
        texts.move_to_end(peak)
        return texts[peak]

    def _hear(self, entry: Entry) -> None:
        if entry.event in ("prune", "repair", "reweave"):  # a text's id may go to another
            self._texts.clear()
