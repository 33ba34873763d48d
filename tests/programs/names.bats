#!/usr/bin/env bats
# A file's name and its content agree, and no two files stand for one entry.

load common

setup() {
    common_setup
    require jq sponge python3
}

relation() {
    printf '{"type":"relation","from":"%s","to":"%s","relationType":"%s"}\n' "$1" "$3" "$2"
}

mount_relations() {
    { relation A knows B && relation C owns D; } >store.jsonl
    mount_store store.jsonl mnt
    cd mnt/relations || return
}

# relations_are LABEL...: in the listing and, in this order, in the store.
relations_are() {
    assert_equal "$(printf '%s\n' *.json | sort)" "$(printf '%s.json\n' "$@" | sort)"
    timeout 60 entryfs sync "$SCRATCH/mnt"
    assert_equal "$(jq -r '"\(.from) \(.relationType) \(.to)"' "$SCRATCH/store.jsonl")" \
        "$(printf '%s\n' "$@")"
}

@test "an edited relation takes its new name, and the old one still leads to it" {
    mount_relations
    relations_are 'A knows B' 'C owns D'
    sed -i s/knows/likes/ 'A knows B.json'
    relations_are 'A likes B' 'C owns D'
    grep -q knows ../.history/relations/'A knows B'/*
    jq '.to = "E"' 'A knows B.json' | sponge 'A knows B.json'
    relations_are 'A likes E' 'C owns D'
    jq '.from = "F"' 'A likes E.json' >tmp.json
    mv tmp.json 'A likes E.json'
    relations_are 'F likes E' 'C owns D'
    assert_equal "$(jq -r .from 'A knows B.json')" F
    rm 'A knows B.json'
    relations_are 'C owns D'
    [[ ! -e 'A knows B.json' ]]
}

@test "an editor goes on saving under the old name, however it replaces the file" {
    mount_relations
    timeout 60 python3 - <<'END'
import json, os
X = "A knows B.json"
entry = json.load(open(X))
def save(path=X):
    with open(path, "w") as file:
        json.dump(entry, file)
def moved_away(): os.rename(X, X + "~"); save(); os.unlink(X + "~")
def unlinked(): os.unlink(X); save()
def renamed_in(): save(".new"); os.replace(".new", X)
for i, way in enumerate([save, moved_away, unlinked, renamed_in] * 2):
    for entry["to"] in [str(i), "B"][: 1 + i // 4]:
        way()
        assert sorted(os.listdir()) == [f"A knows {entry['to']}.json", "C owns D.json"], way
        assert json.load(open(X)) == entry
entry["to"] = "last"
save()
entry["to"] = 5
try:
    unlinked()
except OSError:
    assert json.load(open(X))["to"] == "last"
END
    relations_are 'A knows last' 'C owns D'
}

@test "git and rsync see an edited relation as renamed, and can bring the old one back" {
    require git rsync
    mount_relations
    git init -q ..
    git config user.name test
    git config user.email test@example.invalid
    git add -A
    git commit -qm first
    rsync -a ./ "$SCRATCH/copy/"
    sed -i s/knows/likes/ 'A knows B.json'
    git add -A
    git commit -qm second
    assert_equal "$(git ls-files)" $'A likes B.json\nC owns D.json'
    git checkout -q HEAD~
    relations_are 'C owns D' 'A knows B'
    jq '.to = "E"' 'A knows B.json' | sponge 'A knows B.json'
    git checkout -q .
    assert_equal "$(git status --porcelain)" '?? "relations/A knows E.json"'
    sed -i s/owns/rents/ 'C owns D.json'
    rsync -a --delete-after "$SCRATCH/copy/" ./
    assert_equal "$(ls)" $'A knows B.json\nC owns D.json'
}

@test "a new relation is named from its content, also under a name that another had" {
    mount_relations
    relation E sees F | tee new.json
    sed -i s/knows/likes/ 'A knows B.json'
    relation A knows B | tee 'A knows B.json'
    relations_are 'A likes B' 'C owns D' 'E sees F' 'A knows B'
    cd "$SCRATCH"
    mount_restart
    cd mnt/relations
    relations_are 'A likes B' 'C owns D' 'E sees F' 'A knows B'
}

@test "mv and cp change the part of a relation that the new name changes" {
    mount_relations
    mv 'A knows B.json' 'A works with B.json'
    cp 'C owns D.json' 'C owns the shed.json'
    relations_are 'A works with B' 'C owns D' 'C owns the shed'
    assert_equal "$(jq -r .relationType 'A works with B.json')" 'works with'
    sed -i s/owns/rents/ 'C owns D.json'
    mv 'C rents D.json' 'C owns D.json'
    relations_are 'A works with B' 'C owns D' 'C owns the shed'
}

@test "a second copy of a relation, and a name that says too little, are refused" {
    mount_relations
    run ! cp 'A knows B.json' copy.json
    run ! mv 'A knows B.json' other.json
    run ! mv 'A knows B.json' 'A knows of B.json'
    run ! tee 'C owns D.json' < <(relation A knows B)
    relations_are 'A knows B' 'C owns D'
    assert_contains "$(cat ../.rejected/*.why)" 'A knows B.json'
}

@test "two spellings of one name cannot both be entries" {
    local pair first second id
    mount_sample entryfs.json
    for pair in '1%25|1%|1%' '2%|2%25|2%' 'a b|a%20b|a b' 'c%20d|c d|c d' 'e%2ff|e%2Ff|e/f'; do
        IFS='|' read -r first second id <<<"$pair"
        echo "{\"id\": \"$id\", \"title\": \"first\"}" | tee "mnt/notes/$first.json"
        if [[ ! -e mnt/notes/$second.json ]]; then
            run ! tee "mnt/notes/$second.json" <<<"{\"id\": \"$id\", \"title\": \"second\"}"
            run ! tee "mnt/notes/$second.json" <<<'{"title": "second"}'
            run ! cp "mnt/notes/$first.json" "mnt/notes/$second.json"
        fi
        timeout 60 entryfs sync mnt
        assert_equal "$(jq --arg id "$id" '[.notes[] | select(.id == $id)] | length' store.json)" 1
    done
    mv mnt/notes/2%.json mnt/notes/2%25.json
}

@test "a sync tool's conflict copy is a side file, which status lists" {
    local name
    mount_sample entryfs.json
    cp store.json before.json
    for name in renew.sync-conflict-20260101-101500-ABCDEFG "renew (conflicted copy 2026-01-01)"; do
        mv mnt/notes/renew.json "mnt/notes/$name.json"
        cp "mnt/notes/$name.json" mnt/notes/renew.json
        assert_contains "$(entryfs status --json mnt | jq -c .conflict_copies)" "$name"
    done
    timeout 60 entryfs sync mnt
    cmp before.json store.json
}
