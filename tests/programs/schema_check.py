"""schema_check.py ROUNDS MOUNT...

Compares each mount's JSON Schemas with its saves, on its entries and on seeded mutations of them.
"""
import copy
import errno
import json
import os
import random
import re
import sys
from pathlib import Path

from jsonschema import Draft7Validator

UUID = "3f9a1c2e-7b4d-4e85-a6f0-1d2c3b4a5e6f"
REMOVE, ADD = object(), object()
PLAIN = [REMOVE, ADD, None, True, 7, "text", [], ["text"], [7], [{}], {}, {"key": 7}]
NUMBERS = [0, -1, 1.5, 2**63 - 1, 2**63, -2**63, 2**64 - 1, 2**64, 9e307, 1.5e308,
           -9e9, 1777630500.25, 5e10, 1777630500250]
TIMES = ["2026-05-01", "2026-05-01 10:15", "2026-05-01t10:15:60.5z", "2026-05-01T10:15:00 UTC",
         "2026-05-01T10:15:00+0230", "2026-05-01T10:15,5-02", "2026-12-31T23:59:59-02:30",
         "2026-13-01T10:15:00Z", "2026-04-31T10:15:00Z", "2026-05-01T24:00:00Z", "2026-05",
         "2028-02-29T10:15:00Z", "1777630500", "1.7e9", ""]
WORDS = [UUID, UUID.upper(), UUID[1:], [[UUID, UUID]], [[UUID]], [[UUID, "text"]], "entity",
         "relation", "simple", "decision", "question", "Proposed", "Rejected", "Scheduled", "json",
         "msgpack", "null", "bytes", {"$bin": "AA=="}, {"Automatic": "text"},
         {"Automatic": "GapFilled", "key": 7}]
WORDS += [{"Automatic": cause} for cause in (
    "HypothesisStatusChange", "NewContradictionDetected", "VerificationComplete", "BranchSwitch",
    "GapFilled", "CodeModified", "SignificantTimePassed", "ContextCompactionWarning")]

# The refusals that the schemas' descriptions own up to. Any other must be the schema's too.
UNSTATED = re.compile("|".join([
    # The id and the name.
    r"differs from the name", r"would have the id", r'"id" is (a|an) \w+; make it a string or null',
    r"says? (this|that|the same) already",
    # A file that its owner can find and resume.
    r"records\[\d+\]", r'"project"', r'"path"', r'"title" cannot be set', r"one JSON document",
    r"first record", r"checkpoint's title",
    # A change that is safe for a database's owner.
    r"LangGraph needs", r"module or class name", r"is read-only", r"two writes have",
    r"MessagePack cannot hold",
]))


def places(value, path=()):
    """The path of each value within `value`, with the first element standing for its array."""
    items = value.items() if isinstance(value, dict) else (
        enumerate(value[:1]) if isinstance(value, list) else ())
    for key, inner in items:
        yield path + (key,)
        if len(path) < 5:
            yield from places(inner, path + (key,))


def part_for(schema, path):
    for key in path:
        schema = schema.get("items") if key == 0 else schema.get("properties", {}).get(key)
        if schema is None:
            return None
    return schema


def mutate(entry, path, value):
    holder = result = copy.deepcopy(entry)
    for key in path[:-1]:
        holder = holder[key]
    if value is REMOVE:
        del holder[path[-1]]
    elif value is not ADD:
        holder[path[-1]] = value
    elif isinstance(holder, dict):
        holder["unheard_of"] = 7
    return result


def mutations(schema, entries):
    """Returns those that touch what the schema has rules for, and the others."""
    ruled, others, seen = [], [], set()
    for file, entry in entries:
        for path in sorted(set(places(entry)) - seen, key=str):
            seen.add(path)
            part = part_for(schema, path)
            values = list(PLAIN)
            if part is not None and (path[-1] == "type" or "Must be" in str(part.get("description"))):
                values += NUMBERS + TIMES + WORDS
            (others if part is None else ruled).extend((file, entry, path, v) for v in values)
    return ruled, others


def refusal(mount, file, entry):
    try:
        file.write_text(json.dumps(entry))
    except OSError as error:
        assert error.errno == errno.EBADMSG, (file, error)
        return (mount / ".rejected/latest.why").read_text().strip()
    return None


def check(mount, schema_file, rounds, chance, counts):
    schema = json.loads(schema_file.read_text())
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    files = sorted((mount / schema["title"]).glob("*.json"))
    entries = [(file, json.loads(file.read_text())) for file in files]
    for _, entry in entries:
        validator.validate(entry)
    ruled, others = mutations(schema, entries)
    cases = chance.sample(ruled, min(len(ruled), rounds, max(12, len(ruled) * rounds // 1000)))
    cases += chance.sample(others, min(len(others), 3 + rounds // 200))
    for file, entry, path, value in cases:
        changed = mutate(entry, path, value)
        if not file.exists():  # its content has given it another name
            file = next(file.parent.glob("*.json"))
        reason, is_valid = refusal(mount, file, changed), validator.is_valid(changed)
        counts["refused" if reason else "accepted"] += 1
        if (is_valid and reason and not UNSTATED.search(reason)) or not (is_valid or reason):
            counts["wrong"] += 1
            print(f"{file}: {path} = {value!r}: valid: {is_valid}; refused: {reason}")


def main():
    seed = int(os.environ.get("ENTRYFS_TEST_SEED", "1"))
    counts = {"accepted": 0, "refused": 0, "wrong": 0}
    for mount in map(Path, sys.argv[2:]):
        for schema_file in sorted(mount.glob(".help/*.schema.json")):
            check(mount, schema_file, int(sys.argv[1]), random.Random(seed), counts)
    print(f"seed {seed}: {counts}")
    return counts["wrong"] > 0 or counts["accepted"] == 0 or counts["refused"] == 0


sys.exit(main())
