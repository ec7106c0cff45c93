from wardfs.gate.gate import Gate
from wardfs.home import Record


class Alerts:
    def __init__(self, gate: Gate, record: Record) -> None:
        pass

    async def run(self) -> None:
        pass
