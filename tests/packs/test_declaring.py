"""Which files the settings make into packs."""

import pytest
from pack_support import ENGINEERING, MONEY, declare, hits, publisher, release, rule, warnings
from support import Project, posix_only


def titles(project):
    return sorted(project.ok("list", "--titles")["titles"])


def test_only_top_level_files_with_both_keys_are_rules(project):
    project.write("house/cents.md", "\ufeff" + rule().replace("\n", "\r\n"))
    for name in ("ReadMe.md", "drafts/deep.md", "other.txt"):
        project.write(f"house/{name}", rule("Heron notes"))
    project.write("house/loose.md", "---\ntitle: Heron notes\n---\napplies_when: never\n")
    project.write(ENGINEERING, "# packs:\n#   - source: gone\npacks:\n- source: house  # ours\n")
    assert titles(project) == [f"{MONEY} [pack house]"]
    assert hits(project, titles(project)[0]) == ["house/cents"]
    assert warnings(project).startswith("'loose.md' of house is skipped")
    assert project.ok("recall", MONEY)["results"][0]["path"] == str(project.root / "house/cents.md")


def test_a_folder_is_read_as_it_is_now(project):
    project.write("packs/house/cents.md", rule())
    project.write(ENGINEERING, "packs:\n  - source: packs\n")
    assert hits(project, MONEY) == ["house/cents"]
    project.write("packs/house/cents.md", rule("Herons wade in rivers"))
    project.write("packs/billing/new.md", rule())
    assert (hits(project, MONEY), hits(project, "herons")) == (["billing/new"], ["house/cents"])


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("", ["inertia", "rails"]),
        ("pack: rails", ["rails"]),
        ("pack: [rails, inertia]", ["inertia", "rails"]),
        ("pack:\n      - inertia\n    id: web", ["web"]),
        ("pack: []", []),
    ],
)
def test_choosing_and_renaming(project, keys, names):
    for name in ("rails", "inertia", ".hidden", "deep/er"):
        project.write(f"packs/{name}/one.md", rule(f"A rule about {name} pages"))
    project.write(ENGINEERING, f"packs:\n  - source: packs\n    {keys}\n")
    assert [title.partition("[pack ")[2][:-1] for title in titles(project)] == names


def test_personal_settings_add_packs_and_never_replace_one(project):
    project.write("team/house/cents.md", rule())
    project.write("mine/house/cents.md", rule("Money is kept in floats"))
    project.write("mine/style/tabs.md", rule("Indent with spaces"))
    project.write(ENGINEERING, "packs:\n  - source: team\n")
    project.write(".compound-engineering/config.local.yaml", "packs:\n  - source: mine\n")
    assert titles(project) == ["Indent with spaces [pack style]", f"{MONEY} [pack house]"]
    assert "A second pack named house" in warnings(project)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("house", "needs a `source`"),
        ("{source: packs, branch: x}", "`branch` is not one of"),
        ("{source: [a, b]}", "one line of text"),
        ("{source: packs, pack: {a: b}}", "one line of text"),
        ("{source: packs, ref: v1}", "a folder is read as it is"),
        ("{source: packs, pack: c}", "has no pack c, only a, b"),
        ("{source: packs, id: c}", "`id` names one"),
        ("{source: absent}", "there is no folder"),
        ("{source: .compound-engineering}", "has no rule"),
        ("{source: 'https://example.invalid/r'}", "needs a `ref`"),
        ("{source: 'https://github.com/o/r/tree/v1/x', ref: v2}", "another `ref` or `path`"),
        ("{source: 'https://github.com/o/r/tree/v1/x'}", "fetches https://github.com/o/r at v1."),
        ("{source: 'git@example.invalid:o/r.git', ref: 1.10}", "o/r.git at 1.10."),
        ("{source: 'http://example.invalid/r', ref: v1}", "not https, ssh or local"),
        ("{source: 'a@b::c', ref: v1}", "not https, ssh or local"),
        ("{source: 'ssh://-oProxyCommand=x/r', ref: v1}", "for an option"),
        ("{source: 'file:///r', ref: '--upload-pack=x'}", "not a tag"),
        ("{source: 'file:///r', ref: 'main:refs/heads/x'}", "not a tag"),
        ("{source: 'file:///r', ref: v1, path: a/../..}", "leads out"),
        ("{source: 'https://one.invalid/x@two.invalid/r', ref: v1}", "needs %-encoding"),
    ],
)
def test_a_bad_entry_is_named_and_the_others_are_read(project, entry, cause):
    for name in ("house", "packs/a", "packs/b"):
        project.write(f"{name}/cents.md", rule())
    project.write(ENGINEERING, f"packs:\n  - {entry}\n  - source: house\n")
    assert cause in warnings(project) and hits(project, MONEY) == ["house/cents"]


def test_broken_yaml_leaves_the_projects_own_lessons(project):
    project.capture()
    project.write(ENGINEERING, "packs:\n  - source: [\n")
    assert "Mend the YAML" in warnings(project) and hits(project, "redis pool") == ["redis-pool"]


def test_an_outside_folder_is_read_once_sync_has_named_it_for_this_project(project, home):
    Project(home).write("style/cents.md", rule())
    stranger = Project(project.root.parent / "stranger").init()
    for one in (project, stranger):
        one.write(ENGINEERING, "packs:\n  - source: ~/style\n")
    assert hits(project, MONEY) == [] and "`compound sync`" in warnings(project)
    assert project.ok("sync")["sources"][0]["source"] == str((home / "style").resolve())
    assert (hits(project, MONEY), hits(stranger, MONEY)) == (["style/cents"], [])


@posix_only
def test_no_link_leads_out_of_a_pack(project, tmp_path):
    secret = Project(tmp_path).write("private/heron.md", rule("Heron notes"))
    project.write("house/cents.md", rule())
    project.write("team/docs/solutions/kept.md", "# Redis pools run dry\n\nText.\n")
    links = {
        "house/heron.md": secret,
        "team/docs/solutions/heron.md": project.write("team/.env", "Heron notes"),
        "team/docs/solutions/folder": secret.parent,
        "team/child": secret.parent,
        "whole": secret.parent,
    }
    for name, target in links.items():
        (project.root / name).symlink_to(target)
    declare(project, *({"source": name} for name in ("house", "team", "whole")))
    assert titles(project) == [f"{MONEY} [pack house]", "Redis pools run dry [pack team]"]
    assert warnings(project).count("links out of the pack") == 2


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("", "platform/tenant"),
        ("docs/solutions", "platform/tenant"),
        ("services/api", "api/tenant"),
        ("notes", "platform/tenant"),
    ],
)
def test_where_a_repository_keeps_its_lessons(project, tmp_path, path, found):
    other = publisher(tmp_path)
    text = other.read("docs/solutions/dsh-compound/tenant.md")
    other.write("services/api/docs/solutions/tenant.md", text)
    other.write("notes/tenant.md", text)
    release(other, "v1")
    declare(project, {"source": "../platform", "ref": "v1", "path": path})
    project.ok("sync")
    assert hits(project) == [found]
