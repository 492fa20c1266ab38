"""Passwords on a command line, where only the program says what a short flag means."""

import re
from collections.abc import Iterator

from compound.base.secrets import values
from compound.base.secrets.values import Rule, Secret, apply

_VALUE = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([!#-&(*-:=?-_a-{}~]{1,400}))"""
_USER = r"""(?:'[^'\n:%]{0,100}[:%]([^'\n]{1,200})'|"[^"\n:%]{0,100}[:%]([^"\n]{1,200})"|"""
_USER_AND_VALUE = rf"{_USER}[^\s:%]{{0,100}}[:%]{_VALUE})"
_REST_OF_COMMAND = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[\\^`]\r?\n|(?!&&)[^\n|;`])*+"""
# Programs, and what comes before the password among their arguments.
_FLAGS = {
    # Not `find /var/lib/mysql -print`.
    "mysql mariadb 7z unrar rar": rf" -h?p(?!(?:rint0?|rune|erm|ath)\b){_VALUE}",
    "vault bao": rf"^ (?:login|operator unseal|unwrap)(?: -\S+)* (?!-|\w+=)(?=\S*\d){_VALUE}",
    "ngrok": rf"authtoken {_VALUE}",
    "keyvault": rf"^ secret set .*? --value {_VALUE}",
    "put-parameter": rf"^(?=.*SecureString).*? --value {_VALUE}",
    "secretsmanager": rf" --secret-string (?!.?\{{|file:){_VALUE}",
    "alias": rf"^ set \S+ https?://\S+ \S+ {_VALUE}",  # MinIO's client.
    "sshpass": rf"^(?: -[ve])* -p ?{_VALUE}",
    "login mongo rabbitmqadmin cqlsh nxc xfreerdp ncftp": rf" (?:-p |/p:){_VALUE}",
    "sqlcmd bcp isql osql ipmitool mosquitto_": rf" -P ?{_VALUE}",
    "unzip zip": rf"^(?: -\w+)* -P ?{_VALUE}",
    "redis-cli valkey-cli": rf" (?:-a|(?i:auth)) {_VALUE}",
    "ldap": rf" -w ?{_VALUE}",
    "security": rf"^ (?:add-\w+-password|\w+-keychain|import)\b.*? -[wpP] {_VALUE}",
    "snmpwalk snmpget": rf" -[cAX] {_VALUE}",
    "plink pscp psftp": rf" -pw {_VALUE}",
    "signtool": rf" /p {_VALUE}",
    "psexec": rf" -p {_VALUE}",
    "ssh-keygen": rf" -[NP] {_VALUE}",
    "wpa_passphrase": rf"""^ (?:"[^"]{{1,40}}"|\S{{1,40}}) {_VALUE}""",
    "mysqladmin nmcli": rf" (?:password|wifi-sec\.psk) {_VALUE}",
    "skopeo podman buildah": rf" --(?:src-|dest-)?creds[ =]{_USER_AND_VALUE}",
    "openssl": rf" (?:-k |pass:){_VALUE}",
    "curl": rf" (?:-[A-Za-z]{{0,6}}[uU] ?|--(?:proxy-)?user[ =]){_USER_AND_VALUE}",
    "smbclient rpcclient lftp etcdctl": rf" (?:-[uU] ?|--user[ =]){_USER_AND_VALUE}",
    "http": rf" (?:-a |--auth[ =]){_USER_AND_VALUE}",
    "htpasswd": rf" -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} (?:\S{{1,200}} ){{1,2}}{_VALUE}\s*$",
    "sqlplus expdp impdp": r" \w{1,40}/([^\s@]{1,100})",
    "rabbitmqctl": rf" (?:add_user|change_password) \S{{1,100}} {_VALUE}",
    "convertto-securestring": rf"^ (?:-String )?{_VALUE}(?= -(?i:AsPlainText))",
    "net": rf"^ (?:user \S+|use .*/user:\S+|use (?:\S: )?\\\\\S+(?= \S+ /user:)) (?!/){_VALUE}",
    "cmdkey schtasks": rf" /(?:pass:|[rR][pP] ){_VALUE}",
}
_PROGRAMS = {program: flag for names, flag in _FLAGS.items() for program in names.split()}
_ONLY_WORDS = bytes(code if bytes([code]).isalnum() or code in b"-_" else 32 for code in range(256))
# These begin the names of a family of programs, such as mysqldump and ldapsearch.
_FAMILIES = ("mysql", "mariadb", "mongo", "ldap", "mosquitto_", "7z", "ncftp")
_RULES = (
    Rule(
        "password in a command",
        (" -p ",),  # Whatever the program, if it has just been given a user.
        rf" (?:-u ?|--user(?:name)?[ =])\S{{1,80}}+ -p (?!\d+[:.]){_VALUE}",
        values.is_contrived,
    ),
    Rule(
        "password in a command",
        ("-pass", "epass ", "ypass ", "password ", "-pw"),
        r"(?<![\w-])--?(?!no-|ask-)(?:[a-z-]{0,20}pass(?:w(?:or)?d|phrase)|pwd?|(?:[a-z]{1,10}-|store"
        rf"|key|srcstore|deststore|require)?pass)(?: +|=)(?![-/]|pass:|env:|file:){_VALUE}",
        lambda value: values.is_likely_password(value) or _is_phrase(value),
        needs="-",
    ),
    Rule(
        "password in a command",
        ("sudo -s", "-stdin", "passwd", "--with-token", "kinit"),
        r"(?:echo|printf) (?:-[ne] |[\"']%s(?:\\n)?[\"'] )?"
        r"[\"']?(?:\w{1,32}:)?([^\s\"'|]{1,200})[\"']? ?\| ?"
        r"(?:sudo -s\b|(?:sudo )?(?:(?:ch|smb)?passwd|kinit)"
        r"|[^\n|]{0,200}--(?:(?:password-)?stdin|with-token))",
        values.is_likely_password,
    ),
    Rule(
        "password in a command",
        ("<<<",),
        r"(?:-stdin|--with-token|sudo -s|passwd|kinit|login|-passphrase-fd)\b[^\n<|;]{0,200}+"
        rf"<<< ?(?:[\"']?\w{{1,32}}:|[\"'](?=[^\s\"']++[\"']))?{_VALUE}",
        values.is_likely_password,
    ),
    Rule(
        "password in a call",
        (
            "connect(",
            "connection(",
            "wifi.begin(",
            "mysqli(",
            "pdo(",
            "bind_s(",
            "bcrypt.",
            "hash(",
        ),
        r"(?:(?:connect|connection|wifi\.begin|mysqli|pdo|bind_s)\( ?"
        r"""(?:(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w.$]{1,40}+), ?){1,2}(?!.[\w-]*[:/.])"""
        r"|(?:bcrypt\.(?:hash|compare|checkpw)\w{0,4}|password_hash)\(b?)"
        r"""["']([^"'\s]{6,200}+)["']""",
        values.stands_out,
    ),
    Rule(
        "password in a command",  # Of a network device.
        ("enable secret", "enable password", "username ", "community ", "key-string", "isakmp "),
        r"(?:snmp-server community|key-string|isakmp key"
        r"|(?:enable|username \S{1,40}(?: privilege \d\d?)?) (?:secret|password)(?: \d)?)"
        r" ([!#-&(-_a-~]{6,200}+)",
        values.stands_out,
    ),
    Rule(
        "password in an address",  # With no scheme.
        ("root:", "admin:", "user:", "app:", "postgres:"),
        r"(?<![^\s\"'`=(])[a-z_][\w-]{1,30}+:([^\s@/:\"'`]{7,100}+)@[a-z\d][\w.-]{1,100}+[:/]\w",
        values.stands_out,
        needs="@",
    ),
)


def _is_phrase(value: str) -> bool:
    return " " in value and values.is_password(value)


def find(text: str, lowered: str) -> Iterator[Secret]:
    yield from apply(_RULES, text, lowered)
    # One pass over the text costs less than a search for each program.
    words = lowered.encode(errors="replace").translate(_ONLY_WORDS).decode().split()
    for program in {*(_PROGRAMS.keys() & words), *filter(lowered.__contains__, _FAMILIES)}:
        for offset, arguments in _arguments(program, text, lowered):
            for found in re.finditer(_PROGRAMS[program], arguments, re.ASCII):
                start, end = found.span(found.lastindex or 0)
                if values.is_password(arguments[start:end]):
                    yield Secret(offset + start, offset + end, "password in a command")


def _arguments(program: str, text: str, lowered: str) -> Iterator[tuple[int, str]]:
    """What follows each use of a program, and where."""
    done = 0
    for start in values.places(program, lowered):
        end = start + len(program)
        suffix, space, _ = lowered[end : end + 16].partition(" ")
        is_whole = suffix in ("", ".exe") or (program in _FAMILIES and suffix.isidentifier())
        is_inside = lowered[start - 1 : start].encode("ascii", "ignore").isalnum()
        if start >= done and space and is_whole and not is_inside:
            rest = re.compile(_REST_OF_COMMAND).match(text, end + len(suffix))
            assert rest  # It matches nothing too.
            done = rest.end()
            yield rest.start(), rest[0].replace("\n", " ").replace("\t", " ")
