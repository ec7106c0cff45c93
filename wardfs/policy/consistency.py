"""Each dialect's rules that span several keys."""

from wardfs.policy.globs import contract_glob
from wardfs.policy.parsing import Table, strings, table, tables
from wardfs.policy.problems import Report, key_name, quote
from wardfs.policy.rules import POLICY_FILE

_ALWAYS_PROTECTED = ("SOUL.md", "IDENTITY.md", "MEMORY.md", POLICY_FILE)
_REQUIRED_FACTS = ("familiar.name", "familiar.person")
_PROBE_PARAMETERS = {"format": "parse", "forbidden": "pattern-lint", "required": "pattern-lint"}
_BLOCKS = "editable.harness_blocks"


def check_dialect_a(raw: Table, report: Report) -> None:
    protected, editable = table(raw, "protected"), table(raw, "editable")
    if files := {contract_glob(path) for path in strings(protected, "files")}:
        for name in _ALWAYS_PROTECTED:
            if name not in files:
                report.error("protected.files", f"must list {quote(name)}; add it")
    if invariants := strings(protected, "invariants"):
        for fact in _REQUIRED_FACTS:
            if not any(fact in invariant for invariant in invariants):
                report.error("protected.invariants", f"none is about {fact}; add {fact} == '...'")

    # Files from before version 0.7 of the contract break the next two rules. Blocks do not
    # decide a path's tier, so loading them costs no protection.
    assigned = _assigned_blocks(raw, report)
    if "harness_blocks" in editable:
        for key, message in _undeclared(raw, assigned):
            report.warn(key, message)
    elif editable:
        report.warn(_BLOCKS, "is missing, as in older files; list the approval tiers' blocks in it")
    for name, tier in table(raw, "approval_tiers").items():
        if isinstance(tier, dict) and "min_visible_seconds" in tier:
            key = key_name("approval_tiers", name, "min_visible_seconds")
            report.error(key, "unknown key in a dialect A file; remove it")
    _check_surface_blocks(raw, report)
    _check_probes(raw, report)


def check_dialect_b(raw: Table, report: Report) -> None:
    _check_protected_surface(raw, report)
    _check_probes(raw, report)

    assigned = _assigned_blocks(raw, report)
    for key, message in _undeclared(raw, assigned):
        report.error(key, message)
    for block in _declared_blocks(raw):
        if block not in assigned:
            report.error(_BLOCKS, f"no approval tier lists {quote(block)}; add it to one")
    _check_surface_blocks(raw, report)

    for parent, key in (("protected", "files"), ("editable", "paths"), ("editable", "patterns")):
        if key in table(raw, parent):
            report.warn(
                f"{parent}.{key}",
                "belongs to dialect A, but principal_key_fingerprint makes this file dialect B; "
                "write a [[surface]] entry for each path",
            )


def _check_protected_surface(raw: Table, report: Report) -> None:
    listed = {path.removeprefix("./") for path in strings(raw, "protected_surface")}
    tier_0 = {
        entry["path"].removeprefix("./")
        for entry in tables(raw, "surface").values()
        # The schema reports a tier in quotes, and its path is no second problem.
        if entry.get("tier") in (0, "0") and isinstance(entry.get("path"), str)
    }
    for path in sorted(tier_0 - listed):
        report.error("protected_surface", f"lacks {quote(path)}, which has tier = 0; add it")
    for path in sorted(listed - tier_0):
        report.error(
            "protected_surface",
            f"lists {quote(path)}, but no [[surface]] gives that path tier = 0; "
            "add such an entry, or take the path off the list",
        )


def _check_probes(raw: Table, report: Report) -> None:
    for index, probe in tables(raw, "probe").items():
        _check_probe(index, probe, report)


def _check_probe(index: int, probe: Table, report: Report) -> None:
    for parameter, owner in _PROBE_PARAMETERS.items():
        if parameter in probe and probe.get("id", owner) != owner:
            key = key_name("probe", index, parameter)
            report.error(key, f"only the probe {quote(owner)} accepts it; remove it")

    glob, key = probe.get("surface"), key_name("probe", index, "surface")
    if not isinstance(glob, str):
        return
    if glob.startswith("/") or {"\\", ":"} & set(glob) or {".", ".."} & set(glob.split("/")):
        report.error(
            key,
            f"{quote(glob)} could lead outside the ward; "
            "write a relative glob with no backslash, colon, . or .. in it",
        )


def _declared_blocks(raw: Table) -> list[str]:
    return strings(table(raw, "editable"), "harness_blocks")


def _assigned_blocks(raw: Table, report: Report) -> dict[str, str]:
    """Each block that an approval tier lists, with the key that lists it."""
    tiers = table(raw, "approval_tiers")
    assigned: dict[str, str] = {}
    for name in tiers:
        key = key_name("approval_tiers", name, "blocks")
        for block in strings(table(tiers, name), "blocks"):
            if (first := assigned.setdefault(block, key)) != key:
                report.error(key, f"{quote(block)} is also in {first}; keep it in one tier")
    return assigned


def _undeclared(raw: Table, used: dict[str, str]) -> list[tuple[str, str]]:
    declared = set(_declared_blocks(raw))
    return [
        (key, f"{quote(block)} is not declared in {_BLOCKS}; add it there")
        for block, key in used.items()
        if block not in declared
    ]


def _check_surface_blocks(raw: Table, report: Report) -> None:
    """Check each surface's `block`. Where a file declares no blocks, it is a free label."""
    if _declared_blocks(raw):
        used = {
            entry["block"]: key_name("surface", index, "block")
            for index, entry in tables(raw, "surface").items()
            if isinstance(entry.get("block"), str)
        }
        for key, message in _undeclared(raw, used):
            report.warn(key, message)
