"""Ranking as a whole, on the model-written, model-labelled collection in tests/data/ranking."""

import runpy

import pytest
import yaml
from support import DATA, ROOT

from compound import api
from compound.read import ranking

# The benchmark defines first, sure and misled.
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/recall_quality.py"))
RECORDS = yaml.safe_load((DATA / "ranking/records.yaml").read_text("utf-8"))
QUERIES = BENCHMARK["read_queries"](DATA / "ranking/queries.jsonl")

# Each leaves one to three queries of slack, so that a fair trade between queries passes.
FLOORS = {("answerable", "first"): 0.9, ("answerable", "sure"): 0.75}
CEILINGS = {("answerable", "misled"): 0.05, ("none", "misled"): 0.1}


@pytest.fixture
def collection(project):
    for draft in RECORDS:
        project.capture(**draft)
    return project.root


def measure(workspace):
    results = (api.recall(one["query"], workspace=workspace)["results"] for one in QUERIES)
    answers = [[(hit["id"], hit["match"] == "strong") for hit in hits] for hits in results]
    scores = BENCHMARK["score"](QUERIES, answers)
    print(BENCHMARK["table"](scores))  # Shown on a failure, or with -s.
    return scores


def breaches(scores):
    low = {(kind, name) for (kind, name), floor in FLOORS.items() if scores[kind][name] < floor}
    high = {(kind, name) for (kind, name), top in CEILINGS.items() if scores[kind][name] > top}
    return low | high


def test_ranking_passes_the_gate(collection):
    assert breaches(measure(collection)) == set()


def test_flat_field_weights_fail_the_gate(collection, monkeypatch):
    flat = tuple((name, 1.0, *rest) for name, _, *rest in ranking.FIELDS)
    monkeypatch.setattr(ranking, "FIELDS", flat)
    assert ("answerable", "sure") in breaches(measure(collection))


def test_calling_every_match_strong_fails_the_gate(collection, monkeypatch):
    monkeypatch.setattr(ranking.Scorer, "is_strong", lambda *_: True)
    assert ("none", "misled") in breaches(measure(collection))


def test_every_label_names_a_record():
    assert {label for one in QUERIES for label in one["relevant"]} <= {one["id"] for one in RECORDS}
