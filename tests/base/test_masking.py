import pytest

from compound.base.masking import mask

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "q7Xk2LmP9vRt4Bn8Zc1Hd5Jw3Fs6Ga0YeUio"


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
    ],
)
def test_ordinary_words_are_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("command", ["inspect redis-pool", "log", "list", "promote", "recall pool"])
def test_warnings_about_settings_are_masked(project, command):
    project.capture()
    project.write(".compound.toml", f"ghp_{RANDOM} = true\n")
    (warning,) = project.ok(*command.split())["warnings"]
    assert "[masked] is not a setting" in warning
