"""What a lease does for symlinks, and for the tools that delete a file to write it anew."""

import os

GIT = "git -c user.name=Ida -c user.email=ida@example.org"


def test_as_owner_makes_retargets_and_removes_links(ward):
    script = """ln -s AGENTS.md CLAUDE.md; ln -s /tmp skills/dotted; ln -sfn search skills/dotted
        ln -sf SOUL.md IDENTITY.md; ln -s src .codex; rm .codex; sed -i s/agents0a/x/ CLAUDE.md"""
    ward.wardfs("as-owner", "--", "sh", "-ec", script)
    links = {each.path: each.link for each in ward.client.status().surfaces if each.link}
    assert links == {"skills/dotted": "search", "IDENTITY.md": "SOUL.md"}
    assert ward.read("CLAUDE.md").startswith("- x ")
    assert ward.proposals() == []


def test_unlock_covers_no_link(ward):
    ward.wardfs("unlock", "SOUL.md", "AGENTS.md")
    for name in ("SOUL.md", "AGENTS.md"):
        assert ward.shell(f"ln -sf MEMORY.md {name}").returncode != 0
        assert not os.path.islink(ward.dir / name)
    assert [each.path for each in ward.proposals()] == ["AGENTS.md"]


def test_what_git_deletes_under_a_lease_is_the_owners_deletion(ward, need):
    need("git")
    ward.shell(f"git init -q; git add -A; {GIT} commit -qm one")
    ward.wardfs("as-owner", "--yes", "--", "git", "rm", "-q", "BOOTSTRAP.md", "MEMORY.md")
    for name in ("BOOTSTRAP.md", "MEMORY.md"):
        assert not (ward.dir / name).exists()
        assert [e.writer for e in ward.client.log(name) if e.event == "delete"] == ["principal"]
