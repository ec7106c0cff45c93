"""The list of wards, with those that need the owner first."""

from typing import get_args

from wardfs.cockpit.visit import Form, Page, last_page
from wardfs.messages.health import Kind, Summary
from wardfs.text import folded

_PAGE = 50
_WORST_FIRST = get_args(Kind)


def by_need(wards: list[Summary]) -> list[Summary]:
    def place(ward: Summary) -> tuple[object, ...]:
        trouble = _WORST_FIRST.index(ward.causes[0].kind) if ward.causes else len(_WORST_FIRST)
        return trouble, -ward.to_decide, ward.host or "", ward.directory

    return sorted(wards, key=place)


def listing(form: Form, wards: list[Summary]) -> Page:
    words = folded(form.words).split()
    found = [
        each
        for each in wards
        if all(
            word in folded(f"{each.host or ''} {each.directory} {each.health}") for word in words
        )
    ]
    skip = last_page(form.number("skip"), len(found), _PAGE)
    values = {"words": form.words, "skip": skip, "step": _PAGE, "total": len(found)}
    return Page("wards", {**values, "listed": found[skip:][:_PAGE]})
