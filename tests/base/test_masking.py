import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compound.base.masking import find_secrets, mask, mask_arguments
from compound.base.text import without_colour

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "q7Xk2LmP9vRt4Bn8Zc1Hd5Jw3Fs6Ga0YeUio"
HEX = "9f2c4e7a1b3d5f60" + "71829a3b4c5d6e7f"
PASSWORD = "Tr0ub4" + "dor9Zq7Lm"
FORMS = Path(__file__).parents[2] / "benchmarks/credential_forms.jsonl"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:{}@db.invalid/x", "made-up-pw"),
        ("redis://:{}@cache.invalid", "p@ss1"),
        ("密钥是{}。", "sk-" + RANDOM),
        ("key {}", "sk-ant-api03-" + RANDOM),
        ("key {}", "sk-" + "0123456789abcdef" * 2),
        ("{}", "ghp_" + RANDOM),
        ("id={}", "AKIA" + RANDOM[:16].upper()),
        ("Authorization: Bearer {}", RANDOM),
        ("export DB_PASSWORD='{}'", "hunter2hunter2"),
        ('"apiKey": "{}"', RANDOM),
        ("aws_secret_access_key = {}", RANDOM + "/+ab"),
        ('password="{}"', "Pa$$w0rd123"),
        ("password={}", "Abc12345$x"),
        ('"password": "{}"', "P@ss(w0rd)99"),
        ("login --password {} --force", "S3cr3tPw99"),
        ("curl -s -u admin:{} host.invalid", "S3cr3tPw99"),
        ("AccountKey={};", RANDOM + "=="),
        ("aws_secret_access_key = {}", "/" + RANDOM),
        ("密码：{}", "Tr0ub4dor&3"),
        ("{}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
            f"{RANDOM}\n{RANDOM}",
        ),
    ],
)
def test_credentials_are_masked(around, secret):
    assert mask(around.format(secret)) == around.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "task-queue-budget-tracking",
        "risk-assessment-for-2026-migration-plan",
        "sk-learn-pipeline-with-column-transformer",
        "postgres://user:password@localhost/db",
        "https://user:${TOKEN}@host.invalid",
        "http://localhost:3000/@vite/client",
        "token = get_token_v2(request)",
        "password: process.env.DB_PASSWORD2",
        "secret: my-tls-secret-v2",
        "const token = oauth2Token;",
        "secret: k8s-secret",
        "docker://node:18@sha256:abcd",
        "http://localhost:3000?email=a@b.invalid",
        'curl -u "$USER:$PASS" host.invalid',
        'token = "${MY_TOKEN_2}"',
        "max_token: 12800000",
        "Bearer authentication-middleware",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "api_key=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "Authorization: Bearer YOUR_OAUTH2_ACCESS_TOKEN",
        "curl -u USERNAME:API_TOKEN https://api.example.invalid",
        "postgres://app:DB_PASSWORD@db/shop",
        "AK" + "IAIOSFODNN7" + "EXAMPLE",
        "`secret: Uint8Array`",
        "`private_key: Ed25519PrivateKey`",
        "`token = base64Token`",
        "`curl -sO $URL && docker run -u 1000:1000 app`",
        "`token: process.env.S3_TOKEN!`",
        "postgres://app:#{ENV['DB_PASS']}@db/shop",
        "--- PASS: TestTruncate/cut_at_u2 (0.00s)",
        "--pass: #34d399;",
        '{"password": "Password is required"}',
        "The password is mandatory.",
        "Output(token=TokenElement(id=1425, text=''))",
        "private_key: ed25519.Ed25519PrivateKey",
        "if not password:\n    username, password = ask()",
        "password: vault:secret/data/db#password",
        "security scan: grep -w pattern file",
        "find /var/lib/mysql -name x -print",
        "密码错误，返回 HTTP401",
        "Sign in with the password provider.",
    ],
)
def test_ordinary_words_are_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "around",
    [
        "Log in as deploy; the password is {} there.",
        "数据库的密码是 {}，登录后重试。",
        "İİİ password: {}",
        "mysql -u root -p{} shop",
        "sshpass -p {} ssh -p 2222 deploy@build",
        "curl -su ci:{} host.invalid",
        "curl --user=ci:{} host.invalid",
        "curl host.invalid \\\n  -u ci:{}",
        "CREATE USER app IDENTIFIED BY '{}';",
        "<password>{}</password>",
        "'password' => '{}',",
        '{{\\"password\\": \\"{}\\"}}',
        "DB_PASS={}",
        "/login?password={}&next=home",
        "Cookie: theme=dark; sessionid={}",
        "Set-Cookie: JSESSIONID={}; Path=/; HttpOnly",
        '{{"Authorization": "Basic {}"}}',
        "Authorization: Token {}",
    ],
)
def test_only_the_password_is_masked(around):
    assert mask(around.format(PASSWORD)) == around.format("[masked]")


@pytest.mark.parametrize(
    "token",
    [
        "S" + f"G.{RANDOM[:22]}.{RANDOM}{RANDOM[:7]}",
        "dop" + "_v1_" + HEX + HEX[::-1],
        "shp" + "at_" + HEX,
        "dckr" + "_pat_" + RANDOM[:27],
        "hv" + "s." + RANDOM + RANDOM[::-1],
        "whs" + "ec_" + RANDOM[:32],
        "GOC" + "SPX-" + RANDOM[:28],
    ],
    ids=lambda token: token[:4],
)
@pytest.mark.parametrize("around", ["The call with {}.", "denied\\n{}", "as \x1b[1m{}\x1b[0m"])
def test_a_vendors_prefix_gives_a_token_away(around, token):
    assert mask(around.format(token)) == around.format("[masked]")


@pytest.mark.parametrize(
    "password",
    [
        "*Hazel8river",
        "Really4Sure?",
        "Etl=load;77",
        "H1kari=pool",
        "Win[2024]x",
        RANDOM[:22] + "==",
    ],
)
@pytest.mark.parametrize(
    "around",
    [
        "PGPASSWORD={} psql",
        "Redis 的密码我重置为`{}`了。",
        "The SMTP password should be **{}**, not the old one.",
        "Temporary password for the VPN:\n\n    {}",
        'config.setPassword("{}");',
    ],
)
def test_the_signs_in_a_password_are_masked_with_it(around, password):
    assert mask(around.format(password)) == around.format("[masked]")


@pytest.mark.parametrize("password", ["738291", "q1w2e3", "a123456"])
@pytest.mark.parametrize(
    "around",
    ["The zip is password-protected; it opens with `{}`.", "原来密码还是旧的 {}。"],
)
def test_a_short_password_is_masked_where_the_text_states_it(around, password):
    assert mask(around.format(password)) == around.format("[masked]")


def forms():
    rows = map(json.loads, FORMS.read_text("utf-8").splitlines())
    return [(row["text"], "".join(row["secret"])) for row in rows if not row.get("missed")]


def test_the_benchmarks_forms_are_judged_rightly_and_once():
    for around, secret in forms():
        shown = mask(around.replace("@@", secret, 1))
        assert secret not in shown if secret else shown == around
        assert mask(shown) == shown


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.data())
def test_colour_anywhere_changes_nothing(data):
    plain = [form for form in forms() if form[1] and "[" not in form[0]]
    around, secret = data.draw(st.sampled_from(plain))
    text = coloured = around.replace("@@", secret, 1)
    for place in sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)), reverse=True):
        coloured = f"{coloured[:place]}\x1b[1;33m{coloured[place:]}"
    assert without_colour(mask(coloured)) == mask(text)


@pytest.mark.parametrize(
    "unit", ["token=a&", "password is ", "密码", "curl -u ", "\x1b[0m", "aB1."]
)
def test_a_long_line_hides_nothing_at_its_end(unit):
    line = unit * 8000 + " DB_PASS={}"
    assert mask(line.format(PASSWORD)).endswith(" DB_PASS=[masked]")


def test_a_long_value_is_masked_to_its_end():
    assert mask(f"token={RANDOM * 100} next") == "token=[masked] next"


def test_a_credential_that_several_rules_find_counts_once():
    assert len(list(find_secrets(f"Authorization: Bearer ghp_{RANDOM}"))) == 1


def test_everyday_text_compiles_next_to_nothing(monkeypatch):
    compiled, real = set(), re._compile
    monkeypatch.setattr(re, "_compile", lambda *given: compiled.add(given[0]) or real(*given))
    mask("3 tests passed, but the cache key in https://docs.invalid/ is stale, so the token is too")
    assert sum(map(len, compiled)) < 100


@pytest.mark.parametrize(
    "words",
    [
        ["bin/curl", "-H", "Accept: a; b", "-u", "ci:{}", "https://api.invalid"],
        ["mysql", "", "-p{}", "shop"],
        ["deploy", "--password", "{}", "--force"],
        ["sh", "-c", "echo 'hi' && sshpass -p {} ssh build"],
        ["env", "DB_PASS={}", "make"],
    ],
)
def test_arguments_are_masked_as_their_line_would_be(words):
    given = [word.format(PASSWORD) for word in words]
    assert mask_arguments(given) == [word.format("[masked]") for word in words]


def test_an_argument_with_spaces_is_masked_whole():
    assert mask_arguments(["sshpass", "-p", "two w0rds!", "ssh"])[2:] == ["[masked]", "ssh"]


def test_a_coloured_token_in_a_record_fails_check_and_is_not_shown(project):
    project.write("docs/solutions/up.md", f"# Upload\n\nusing\x1b[1;33mghp_{RANDOM}\x1b[0m\n")
    assert project.run("check").status == 1
    assert RANDOM not in json.dumps(project.ok("inspect", "up"))


@pytest.mark.parametrize(
    "layout", ["## {}\n\n**Fix:** Renew.\n\n", "- {}. Renew it.\n", "| {} | Renew |\n"]
)
def test_the_id_of_one_of_many_holds_no_credential(project, layout):
    titles = (f"Login with password={PASSWORD} fails", f"{'Long' * 15} token ghp_{RANDOM} fails")
    head = "| Problem | Fix |\n|---|---|\n" if layout[0] == "|" else ""
    entries = "".join(map(layout.format, titles))
    project.write("docs/solutions/lessons.md", f"# Lessons\n\n{head}{entries}")
    names = [row["id"] for row in project.ok("list")["records"]]
    assert [project.inspect(name)["title"].count("[masked]") for name in names] == [1, 1]
    assert not any(secret[:5].lower() in str(names) for secret in (PASSWORD, RANDOM))


def test_a_key_gives_its_value_away(project):
    project.write("docs/solutions/up.md", f"---\nsource:\n  password: {PASSWORD}\n---\n\nUp.\n")
    assert project.inspect("up")["metadata"]["source"] == {"password": "[masked]"}


def test_neither_a_receipt_nor_the_output_holds_a_credential(project):
    project.capture()
    script = f"print('denied for \\x1b[32m' + 'ghp_' + '{RANDOM[::-1]}'[::-1])"
    command = [sys.executable, "-c", script, "curl", "-u", f"ci:{PASSWORD}"]
    result = project.ok("verify", "redis-pool", "--", *command)
    assert "denied for [masked]" in result["output"]
    assert "ci:[masked]" in Path(result["receipt"]).read_text("utf-8")


@pytest.mark.parametrize("command", ["inspect redis-pool", "log", "list", "promote", "recall pool"])
def test_warnings_about_settings_are_masked(project, command):
    project.capture()
    project.write(".compound.toml", f"ghp_{RANDOM} = true\n")
    (warning,) = project.ok(*command.split())["warnings"]
    assert "[masked] is not a setting" in warning
