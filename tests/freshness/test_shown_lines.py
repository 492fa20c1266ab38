"""A file's lines are masked as the whole file would be, wherever they are stored or shown."""

import pytest
from pool_fix import fixed
from support import OWN

VALUE = "Tr0ub4" + "dor9Zq7Lm"
RECORD = f"{OWN}/redis-pool.md"
MANIFEST = "env:\n  - name: DB_PASSWORD\n    value: {}\nreplicas: 1\n"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" * 120
FILES = {
    "deploy.yml": MANIFEST,
    "windows.yml": MANIFEST.replace("\n", "\r\n"),
    "block.yml": "db_password: >\n  {}\nreplicas: 1\n",
    "users.csv": "user,password\n" + "ann,changeme\n" * 9 + "bob,{}\n",
    "server.txt": KEY + "{}AAAAAAAAAAAAAAAAAAAAAAAA\n-----END PRIVATE KEY-----\n",
}


def everything(project):
    commands = ["inspect redis-pool", "pin redis-pool --dry-run", "check", "check --base HEAD"]
    return project.read(RECORD) + "".join(project.run(*one.split()).out for one in commands)


@pytest.mark.parametrize("path", FILES)
def test_what_names_a_credential_may_be_on_another_line(project, path):
    template = FILES[path]
    fixed(project, template.format("changeme"), template.format(VALUE), path)
    project.write(path, template.format(f"Zx9{VALUE}"))
    shown = everything(project)
    assert VALUE not in shown and "[masked]" in shown


def test_an_excerpt_that_was_stored_unmasked_is_not_shown_again(project):
    fixed(project, MANIFEST.format('""'), MANIFEST.format(VALUE), "deploy.yml")
    project.write(RECORD, project.read(RECORD).replace("[masked]", VALUE))
    project.write("deploy.yml", MANIFEST.format('""'))
    (finding,) = project.ok("check")["findings"]
    assert finding["change"]["was"] == "value: [masked]"


def test_a_diff_keeps_its_line_numbers_below_a_key(project):
    text = f"{KEY}-----END PRIVATE KEY-----\nsize = 1\n"
    project.write("server.txt", text)
    project.commit()
    project.capture(files=["server.txt"])
    project.write("server.txt", text.replace("size = 1", "size = 2"))
    (change,) = project.ok("pin", "redis-pool")["records"][0]["changes"]
    assert change["diff"] == "@@ -123,1 +123,1 @@\n-size = 1\n+size = 2"
