"""`compound sync`, against git's own server on this machine."""

import base64
import json
import os
import shutil
import signal
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from pack_support import MONEY, declare, failed_sync, hits, publisher, release, rule, subscribe
from support import COMPOUND, Project, posix_only

from compound.base import limits

PASSWORD = "plain-words"


class Backend(BaseHTTPRequestHandler):
    """Hands each request that has the password to `git http-backend`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(body)
        login = base64.b64encode(f"dev:{PASSWORD}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {login}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        request |= {"GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1"}
        request["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        reply = subprocess.check_output(
            ["git", "http-backend"], input=body, env=os.environ | request
        )
        head, _, content = reply.partition(b"\r\n\r\n")
        whole = b"HTTP/1.0 200 OK\r\n%b\r\nContent-Length: %d\r\n\r\n%b"
        reply = whole % (head, len(content), content)
        if b"done" in body and self.server.breaks_off:
            self.wfile.write(reply[:-200])
            self.server.breaks_off()
        else:
            self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def other(tmp_path):
    return publisher(tmp_path)


@pytest.fixture
def server(other, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("a certificate needs openssl")
    pem = tmp_path / "server.pem"
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=127.0.0.1"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{pem}.key", "-out", pem]
    subprocess.run(["openssl", *made.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv("GIT_SSL_CAINFO", str(pem))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, f"{pem}.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.folder, server.requests, server.breaks_off = tmp_path, [], None
        server.url = f"https://127.0.0.1:{server.server_port}/platform"
        server.private = server.url.replace("//", f"//dev:{PASSWORD}@")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_sync_fetches_with_the_users_credentials_and_projects_share_it(project, server, home):
    declare(project, {"source": server.url, "ref": "v1"})
    assert hits(project) == [] and project.run("check").status == 1 and server.requests == []
    assert failed_sync(project)["sources"][0]["status"] == "failed"
    Project(home).write(".git-credentials", f"{server.private.removesuffix('/platform')}\n")
    project.git("config", "--global", "credential.helper", "store")
    assert project.ok("sync")["sources"][0]["status"] == "fetched"
    server.requests.clear()
    second = Project(project.root.parent / "second").init()
    declare(second, {"source": server.url, "ref": "v1"})
    assert hits(project) == hits(second) == ["platform/tenant"] and server.requests == []


@pytest.mark.parametrize("login", [f"dev:{PASSWORD}", f"dev:{PASSWORD}-old", PASSWORD])
def test_a_credential_in_the_source_is_never_shown_or_cached(project, server, home, login):
    declare(project, {"source": server.url.replace("//", f"//{login}@"), "ref": "v1"})
    commands = (["check"], ["recall", "job"], ["sync"], ["recall", "job"], ["pin", "tenant"])
    shown = [project.run(*words) for words in commands]
    cached = [file.read_bytes() for file in (home / "compound").rglob("*") if file.is_file()]
    assert (shown[2].status == 0) == (login == f"dev:{PASSWORD}")
    assert server.url in shown[2].out and PASSWORD not in repr([shown, cached])


def test_a_transfer_that_breaks_off_leaves_the_last_copy(project, other, server):
    declare(project, {"source": server.private, "ref": "main"})
    project.ok("sync")
    other.write("docs/solutions/cents.md", rule())
    other.commit()
    server.breaks_off = lambda: None
    assert failed_sync(project)["sources"][0]["status"] == "kept"
    assert (hits(project), hits(project, MONEY)) == (["platform/tenant"], [])
    assert project.ok("check")["passed"]


@posix_only
@pytest.mark.slow
def test_a_killed_sync_leaves_the_last_copy_and_the_next_tidies_up(project, other, server, home):
    declare(project, {"source": server.private, "ref": "main"})
    project.ok("sync")
    other.write("docs/solutions/cents.md", rule())
    other.commit()
    server.breaks_off = lambda: process.kill()
    process = subprocess.Popen([*COMPOUND, "sync"], cwd=project.root, stdin=subprocess.DEVNULL)
    assert process.wait() == -signal.SIGKILL and hits(project) == ["platform/tenant"]
    server.breaks_off = None
    assert project.ok("sync")["packs"][0]["added"] == ["cents"]
    assert not list(home.glob("compound/packs/*/tmp*"))


def test_syncs_at_once_fetch_once(project, other):
    declare(project, {"source": other.root.as_uri(), "ref": "v1"})
    command = [*COMPOUND, "sync"]
    running = [
        subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) for _ in range(3)
    ]
    told = sorted(json.loads(one.communicate()[0])["sources"][0]["status"] for one in running)
    assert told == ["fetched", "unchanged", "unchanged"] and hits(project) == ["platform/tenant"]


@posix_only
def test_ssh_goes_through_the_users_own_command(project, other, tmp_path, monkeypatch):
    ssh = Project(tmp_path).write("ssh", '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    for source in (f"git@localhost:{other.root}", f"ssh://git@localhost{other.root}/.git"):
        declare(project, {"source": source, "ref": "v1"})
        assert project.ok("sync")["passed"] and hits(project) == ["platform/tenant"]


def test_it_says_what_a_new_pin_brought(project, other):
    other.write("docs/solutions/old.md", rule("An old rule"))
    subscribe(project, release(other, "v1"))
    other.write("docs/solutions/cents.md", rule())
    other.git("rm", "-q", "docs/solutions/old.md")
    other.ok("update", "tenant", "--input", "-", stdin='{"tags": ["queues"]}')
    release(other, "v2")
    assert project.ok("sync")["packs"][0]["added"] == [] == hits(project, MONEY)
    changes = {"added": ["cents"], "changed": ["tenant"], "removed": ["old"]}
    assert subscribe(project, other, "v2")["packs"] == [
        {"name": "platform", "lessons": 2, **changes}
    ]


def test_which_pins_are_behind(project, other):
    first = other.git("rev-parse", "HEAD")
    other.git("tag", "-a", "-m", "Stable", "stable")
    for tag in ("v1.9", "v1.10", "v2-rc1", "tool-3"):
        release(other, tag)
    head = other.git("rev-parse", "HEAD")
    pins = {"v1": "v1.10", "v1.10": None, "main": None, "stable": head, first: head, head: None}
    assert {ref: subscribe(project, other, ref)["sources"][0].get("behind") for ref in pins} == pins
    declare(project, {"source": other.root.as_uri(), "ref": first[:7]})
    assert "all 40" in failed_sync(project)["sources"][0]["error"]


def test_a_moved_tag_is_said_and_old_copies_go(project, other, home):
    subscribe(project, other)
    for _ in range(2):
        assert "has moved" in subscribe(project, release(other, "v1"))["warnings"][0]
    assert len(list(home.glob("compound/packs/*/*/docs"))) == 2


@posix_only
def test_nothing_of_theirs_runs_and_no_link_is_made(project, other, tmp_path, home):
    mark, secret = tmp_path / "ran", Project(tmp_path).write("secret.md", rule("Heron notes"))
    other.write(".gitattributes", "*.md filter=theirs\n")
    other.write(".gitmodules", f'[submodule "s"]\npath = s\nurl = ext::touch {mark}\n')
    other.write("shared/rules/cents.md", rule())
    (other.root / "docs/solutions/cents.md").symlink_to("../../shared/rules/cents.md")
    (other.root / "docs/solutions/heron.md").symlink_to(secret)
    release(other, "v1")
    project.git("config", "--global", "filter.theirs.smudge", f"touch {mark}")
    project.git("config", "--global", "protocol.ext.allow", "always")
    entry = {"source": other.root.as_uri(), "ref": "v1"}
    declare(project, entry, {"source": f"ext::touch {mark}", "ref": "v1"})
    result = failed_sync(project)
    assert result["packs"][0]["added"] == ["cents", "tenant"] and "heron" in result["warnings"][0]
    assert not mark.exists() and not any(map(Path.is_symlink, home.rglob("*")))


def test_a_name_in_their_tree_cannot_leave_the_copy(project, other, home):
    def tree(line):
        made = subprocess.check_output(["git", "mktree"], input=line.encode(), cwd=other.root)
        return made.decode()

    blob = other.git("rev-parse", "HEAD:docs/solutions/dsh-compound/tenant.md")
    inner = tree(f"100644 blob {blob}\tescaped.md\n")
    for _ in range(3):
        inner = tree(f"040000 tree {inner.strip()}\t..\n")
    other.git("tag", "odd", other.git("commit-tree", "-m", "Odd", inner.strip()))
    declare(project, {"source": other.root.as_uri(), "ref": "odd"})
    assert "not safe" in failed_sync(project)["warnings"][0] and not list(home.rglob("escaped.md"))


def test_a_rules_resources_come_with_it_up_to_the_limit(project, other, monkeypatch):
    other.write("packs/house/cents.md", rule())
    other.write("packs/house/resources/rates.csv", "euro,100\n" * 1000)
    declare(project, {"source": release(other, "v1").root.as_uri(), "ref": "v1", "path": "packs"})
    with monkeypatch.context() as lowered:
        lowered.setattr(limits, "PACK_BYTES", 4096)
        assert "over the limit" in failed_sync(project)["sources"][0]["error"]
    project.ok("sync")
    assert (
        Path(project.inspect("cents")["path"]).with_name("resources").joinpath("rates.csv").exists()
    )


def test_a_damaged_copy_is_fetched_again(project, other):
    subscribe(project, other)
    Path(project.inspect("tenant")["path"]).write_text("# Something else\n")
    result = project.ok("sync")
    assert (result["sources"][0]["status"], result["warnings"]) == ("fetched", [])
    assert hits(project) == ["platform/tenant"]
