"""From the bytes of a `ward.toml` to a `Policy`, or to every reason why not."""

from wardfs.policy.consistency import check_dialect_a, check_dialect_b
from wardfs.policy.entries import ITSELF, read_entries, read_probes
from wardfs.policy.index import Index
from wardfs.policy.keys import validate
from wardfs.policy.lint import lint
from wardfs.policy.parsing import Table, parse
from wardfs.policy.policy import Policy
from wardfs.policy.problems import PolicyError, Report
from wardfs.policy.rules import MAX_POLICY_BYTES, POLICY_FILE
from wardfs.policy.schema import DialectA, DialectB


def load(data: bytes, *, strict: bool = False, max_bytes: int = MAX_POLICY_BYTES) -> Policy:
    """Read either dialect. With `strict`, whatever would be a warning is refused."""
    raw = parse(data, max_bytes)
    dialect = _dialect(raw)
    report = Report()
    if dialect == "A":
        document = validate(DialectA, raw, report)
        check_dialect_a(raw, report)
    else:
        document = validate(DialectB, raw, report)
        check_dialect_b(raw, report)
    entries = read_entries(raw, dialect, report)
    index = Index([*entries, ITSELF], document.wardfs.dependency_folders if document else ())
    probes = read_probes(raw, report)
    lint(entries, index, report)
    warnings = report.close(strict=strict)

    assert document is not None, "an invalid document leaves an error in the report"
    return Policy(document, entries, index, probes, warnings)


def _dialect(raw: Table) -> str:
    if "principal_key_fingerprint" in raw:
        return "B"
    if "meta" in raw or "protected" in raw:
        return "A"
    raise PolicyError(
        f"{POLICY_FILE}: fits neither dialect, and may be another tool's file; a policy needs "
        "principal_key_fingerprint above the first [header] (dialect B), "
        "or [meta] and [protected] (dialect A)"
    )
