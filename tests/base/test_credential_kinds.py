"""Ways to write a credential. § stands for a password, and ¤ for a key."""

import pytest

from compound.base.masking import mask

# Assembled here, so that no scanner takes this file for a leak.
PASSWORD = "Tr0ub4" + "dor9Zq7Lm"
KEY = "9f2c4e7a1b3d5f60" + "71829a3b4c5d6e7f"
CREDENTIALS = [
    "DB_PASSWORD_PRODUCTION=§",
    "PASSWORD_ADMIN=§",
    "API_KEY_OPENAI=¤",
    'dbPasswordStaging: "§"',
    "db.password.replica=§",
    "GITHUB_TOKEN_CI=¤",
    "password: |\n  §\nuser: a",
    "password: >-\n  §",
    "api_key:\n  ¤",
    'PASSWORD="""§"""',
    "<password>\n  §\n</password>",
    "<password><![CDATA[§]]></password>",
    "<key>Password</key>\n<string>§</string>",
    "args:\n  - --password\n  - §\n  - --force",
    'args:\n  - "--token"\n  - "¤"',
    'process.env.DB_PASSWORD || "§"',
    "process.env[\"DB_PASSWORD\"] ?? '§'",
    'os.getenv("DB_PASSWORD", "§")',
    'os.getenv("DB_PASSWORD_PROD", "§")',
    'os.environ.get("API_KEY") or "¤"',
    'ENV.fetch("DB_PASSWORD") { "§" }',
    'env::var("DB_PASSWORD").unwrap_or("§".into())',
    "${DB_PASSWORD:-§}",
    "password: ${DB_PASS:§}",
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    'parser.add_argument("--password", default="§")',
    'password: SecretStr = SecretStr("§")',
    'secret := []byte("§")',
    "postgres://app:ab/§@db/x",
    'password="[§"',
    "password=(§",
    "Pwd={§};",
    "Pwd={a;§};",
    '["mysql", "-u", "root", "-p§"]',
    "['curl', '-u', 'ci:§', 'h']",
    '["deploy","--password","§"]',
    "docker login -u a --password-stdin <<< §",
    'docker login -u a --password-stdin <<< "§"',
    "gh auth login --with-token <<< ¤",
    "vault login ¤",
    "Use § as the password.",
    "Use `¤` as the API key.",
    "§ is the root password.",
    "Enter § when asked for the password.",
    "Type § at the password prompt",
    "The password for the staging database on the second replica is §.",
    "I changed the password from old to § yesterday",
    "password (for admin): §",
    "Password for user postgres: §",
    "Enter password: §",
    "[sudo] password for dev: §",
    "Das Passwort ist §",
    "パスワードは§です",
    "root/§ 登录",
    "用户名 admin 密码 §",
    "账号密码：admin/§",
    "密码改成了§，记得更新",
    "把 § 填到密码框",
    "ssh root@10.0.0.1 (pw §)",
    "login: admin / §",
    "user admin, pass §",
    "The password, §, was rotated",
    "the password should be §",
    "password -> §",
    '#define WIFI_PASSWORD "§"',
    'WiFi.begin("home", "§");',
    'const char* password = "§";',
    'char password[] = "§";',
    'DriverManager.getConnection(url, "root", "§");',
    'mysqli_connect("localhost", "root", "§", "db");',
    'ds.setPassword("§");',
    "define('DB_PASSWORD', '§');",
    'page.fill("#password", "§")',
    'page.getByLabel("Password").fill("§")',
    "cy.get('#password').type('§')",
    "ENV DB_PASSWORD §",
    "set -x DB_PASSWORD §",
    "setx DB_PASSWORD §",
    '$env:DB_PASSWORD = "§"',
    'gh secret set DB_PASSWORD --body "§"',
    "gh secret set DEPLOY_TOKEN -b ¤",
    'dotnet user-secrets set "Db:Password" "§"',
    "npm config set //r.invalid/:_authToken ¤",
    "git config github.token ¤",
    "aws ssm put-parameter --name /db/password --value § --type SecureString",
    "az keyvault secret set --name db --value §",
    "aws secretsmanager create-secret --name db --secret-string §",
    "kubectl create secret generic db --from-literal=password=§",
    "ALTER USER app WITH PASSWORD '§';",
    "ALTER ROLE app PASSWORD '§';",
    "SET PASSWORD FOR 'a'@'%' = '§';",
    "CREATE LOGIN a WITH PASSWORD = N'§';",
    'db.auth("admin", "§")',
    "AUTH §",
    "127.0.0.1:6379> AUTH default §",
    "CONFIG SET requirepass §",
    "enable secret §",
    "username admin password 0 §",
    "snmp-server community § RO",
    "machine h login a password §",
    'expect "password:"\nsend "§\\r"',
    "user,password\nadmin,§",
    "echo § | kinit admin",
    "X-Api-Key: ¤",
    "ngrok config add-authtoken ¤",
    "mc alias set local http://h:9000 minio §",
    "keytool -storepass §",
    "gpg --passphrase § -d f",
    "sqlcmd -S h -U sa -P §",
    '<add key="DbPassword" value="§" />',
    '<input type="password" value="§">',
    "- name: DB_PASSWORD\n  value: §",
    '"password" : "§"',
    "password\t§",
    "API key ¤ stopped working",
    "the token for the staging bot (¤) expired",
    "The client secret is §",
    "密钥是 §",
    "app:§@db.internal:5432",
    "DB_PASSWORD   §",
    "Server=h;Uid=a;Password=§;",
    'bcrypt.hash("§", 10)',
    'encryption_key_v2 = "¤"',
    "recovery code: ¤",
    "API_KEYS=¤",
    'set_var("REAL_KEY", "¤")',
    "| DB_PASSWORD | § |",
    "The users, in full:\nuser,password\nbob,§",
    "Our password (rotated in May) is §, ask Ann.",
    "API_KEY_OPENAI=" + "¤" * 30,
]
HARMLESS = [
    "token: v1alpha1",
    "PASSWORD=TODO",
    "the password is lowercase.",
    "PASSWORD_MIN_LENGTH=12",
    "PASSWORD_FILE=/run/secrets/db1",
    "PASSWORD_HASHER=argon2id",
    "SECRET_NAME=db-creds-7f9c2",
    "API_KEY_ID=¤",
    "TOKEN_ADDRESS=0x¤",
    "password:\n  minLength: 8",
    "secrets:\n  - db_password2",
    "token:\n  oauth2Token",
    "password = {password1}",
    'cache_key_v2 = "¤"',
    "Use bcrypt as the password hasher.",
    "Use ¤ as the cache key.",
    "vault login -method=oidc",
    "the vault login page is down",
    "vault login fails",
    "http://localhost:port/pkg@1.2.3",
    'process.env.DB_PASSWORD || "postgres"',
    "${DB_PASSWORD:?required}",
    "tokens.py:12:foo1bar2",
    "passes: 12of14ok",
    "password: [a-z0-9]+",
    "PASSWORD=TBD",
    "API_TOKEN=v2beta1",
    "the password is case-sensitive.",
    "the password is alphanumeric.",
    "key_rotation: every30days",
    "token_lifetime: PT15M30S",
    "max_tokens_for: gpt-4o-mini",
    "postgresql://user:password@localhost:5432/shop",
    "| `APP_PASSWORD` | `2026-04-25T04:04:47Z` |",
    "      POSTGRES_PASSWORD: password\n    volumes:\n",
    '{"gate1_pass": bool(ok), "gate1_n_cells": 3}',
    '<input type="password" autocomplete="off2day">',
]


def filled(form):
    return form.replace("§", PASSWORD).replace("¤", KEY)


@pytest.mark.parametrize("form", CREDENTIALS)
def test_no_part_of_the_credential_is_left(form):
    shown = mask(filled(form))
    assert not any(part in shown for part in (PASSWORD[:4], PASSWORD[-4:], KEY[:4], KEY[-4:]))
    assert mask(shown) == shown


@pytest.mark.parametrize("password", ["Ab3:dE9fx", "Ab3(dE9)fx", "Ab3,dE9fx", "Ab3\\dE9fx?"])
@pytest.mark.parametrize(
    "form", ["DB_PASSWORD_PROD=§", "password: |\n  §", "密码：**§**", 'put("password", "§")']
)
def test_a_password_with_signs_is_masked_whole(form, password):
    assert "dE9" not in mask(form.replace("§", password))


@pytest.mark.parametrize("form", HARMLESS)
def test_a_look_alike_is_left_alone(form):
    assert mask(filled(form)) == filled(form)


@pytest.mark.parametrize(
    "form", ['["mysql", "-u", "root", "-p§", "shop"]', "args:\n  - --password\n  - §\n  - --force"]
)
def test_the_rest_of_a_listed_command_is_kept(form):
    assert mask(filled(form)) == form.replace("§", "[masked]")


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("token: ghp_" + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", False),
        ("key sk-" + "abcdefghijklmnopqrstuvwxyz123456", False),
        ("serve --token " + "uitest123", False),
        ("token: ghp_" + "abcdefgh" + "Q7xK2mZp9RwT4vLn8YcB3sJd6FgU", True),
        ("password = " + "abcdefgh1", True),
        ("password = " + "Test123!x9", True),
    ],
)
def test_a_plain_example_is_no_credential(text, is_secret):
    assert (mask(text) != text) == is_secret
