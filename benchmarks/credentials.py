"""Count the credentials that masking catches, and its false alarms.

    python benchmarks/credentials.py [DATA] [--misses] [--others GITLEAKS_TOML]

credential_forms.jsonl holds model-written ways of writing a made-up credential, and harmless
look-alikes. Each credential is stored in pieces, so that no scanner takes the file for a leak.
With DATA, every finding in DATA/corpora is listed. --others also tries gitleaks' rules and
detect-secrets (`pip install detect-secrets google-re2`), which score for any finding in a form.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path

from compound.base.masking import find_secrets

FORMS = Path(__file__).with_name("credential_forms.jsonl")


def text_of(form):
    return form["text"].replace("@@", "".join(form["secret"]), 1)


def is_flagged(form):
    """A credential counts only if all of it is covered."""
    found = list(find_secrets(text_of(form)))
    if not form["secret"]:
        return bool(found)
    start = form["text"].index("@@")
    end = start + len("".join(form["secret"]))
    return any(secret.start <= start and end <= secret.end for secret in found)


def gitleaks_rules(file, folder):
    """The rules' keywords, patterns and entropy. Their lists of exceptions are not applied."""
    import re2

    rules = [rule for rule in tomllib.loads(file.read_text("utf-8"))["rules"] if "path" not in rule]
    compiled = [(rule, re2.compile(rule["regex"])) for rule in rules]
    for path in folder.rglob("*.md"):
        text = path.read_text("utf-8")
        lowered = text.lower()
        for rule, pattern in compiled:
            if any(word in lowered for word in rule.get("keywords", [""])):
                for found in pattern.finditer(text):
                    secret = next(filter(None, found.groups()), found[0])
                    if entropy(secret) > rule.get("entropy", 0):
                        yield path.name


def entropy(text):
    shares = [count / len(text) for count in Counter(text).values()]
    return -sum(share * math.log2(share) for share in shares)


def detect_secrets(folder):
    command = ["detect-secrets", "scan", "--all-files", "--no-verify"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return [name for name, found in json.loads(done.stdout)["results"].items() for _ in found]


def report(tool, forms, flags):
    totals = Counter(form["set"] for form in forms)
    flagged = Counter(form["set"] for form, flag in zip(forms, flags, strict=True) if flag)
    print(tool, *(f"{name}: {flagged[name]}/{total}" for name, total in totals.items()), sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--misses", action="store_true", help="print the forms judged wrongly")
    parser.add_argument("--others", type=Path, metavar="GITLEAKS_TOML")
    options = parser.parse_args()
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.
    forms = [json.loads(line) for line in FORMS.read_text("utf-8").splitlines()]
    report("compound", forms, map(is_flagged, forms))
    for form in forms:
        if options.misses and is_flagged(form) != bool(form["secret"]):
            print(" ", form["set"], repr(text_of(form)))
    if options.data:
        files = sorted((options.data / "corpora").rglob("*.md"))
        print(f"Findings in {len(files)} files:")
        for file in files:
            text = file.read_text("utf-8")
            for start, end, kind in find_secrets(text):
                print(f"  {file.name}: {kind}: {text[max(start - 30, 0) : end]!r}")
    if options.others:
        with tempfile.TemporaryDirectory() as folder:
            for number, form in enumerate(forms):
                Path(folder, f"{number}.md").write_text(text_of(form) + "\n", "utf-8")
            gitleaks = partial(gitleaks_rules, options.others)
            for label, tool in (("gitleaks' rules", gitleaks), ("detect-secrets", detect_secrets)):
                names = {Path(name).stem for name in tool(Path(folder))}
                report(label, forms, (str(n) in names for n in range(len(forms))))
                if options.data:
                    print(f"  and {len([*tool(options.data / 'corpora')])} findings in the corpora")


if __name__ == "__main__":
    main()
