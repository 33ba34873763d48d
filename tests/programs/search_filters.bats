#!/usr/bin/env bats
# any:, word: and role:, and searching several stores.

load common

setup() {
    common_setup
    cat >store.json <<'END'
{"format": "entryfs", "version": 1, "conversations": [
  {"id": "a", "title": "First", "timestamp": "2026-01-01T00:00:00Z", "messages": [
    {"role": "user", "content": "Is\nJava slow?"}, {"role": "assistant", "content": "Try Rust, not Java."}]},
  {"id": "b", "title": "Second", "timestamp": "2026-03-01T00:00:00Z", "messages": [
    {"role": "human", "content": "Rust or JavaScript?"}, {"role": "assistant", "content": "Either."}]}],
 "notes": [{"id": "c", "title": "Third", "createdAt": "2026-05-01T00:00:00Z",
            "content": "role:admin role: any:x, word:\"y rust"}]}
END
    echo '{"id": "d", "title": "Rust", "timestamp": "2026-02-01T00:00:00Z"}' >other.jsonl
}

# finds QUERY IDS
finds() {
    assert_equal "$(entryfs search store.json --json -- "$1" | jq -r '[.[].id] | join("")')" "$2"
}

@test "any:, word: and role: find what they say, also in .search" {
    require jq
    finds 'any:slow,"or javas"' ba
    finds '-any:slow,either' c
    finds word:java a
    finds '-word:java java' b
    finds role:user ba
    finds 'role:user rust' b
    finds 'role:assistant rust' a
    finds 'role:user -rust' a
    finds '-role:user java' a
    finds 'role:user,assistant rust either' b
    finds 'role:user first' ''
    assert_contains "$(entryfs search store.json role:assistant word:java)" "Try Rust"
    mount_store store.json mnt
    assert_equal "$(ls 'mnt/.search/role:user any:rust,go -word:java')" "2026-03-01 Second.json"
}

@test "role: knows the user in every format of chat" {
    local sample
    for sample in chatgpt claude open-webui librechat; do
        sample_copy $sample.json $sample.json
        entryfs search $sample.json role:user
        entryfs search $sample.json role:assistant
    done
}

@test "what is no such filter is still a word" {
    require jq
    finds role:admin c
    finds role: c
    finds any:x, c
    finds 'word:"y' c
}

@test "--also makes one list of several stores, mounted or not" {
    require jq
    local want=$'c store.json\nb store.json\nd other.jsonl\na store.json'
    assert_equal "$(entryfs search store.json rust --also other.jsonl --json |
        jq -r '.[] | "\(.id) \(.target)"')" "$want"
    mount_store store.json mnt
    run -0 entryfs search other.jsonl --also mnt --also store.json rust --offset 1 --limit 2 --paths
    assert_equal "$output" "$SCRATCH/mnt/conversations/b.json"$'\nother.jsonl:entries/d.json'
    assert_equal "$(entryfs search mnt --also other.jsonl rust | cut -f 5 | xargs)" \
        "mnt mnt other.jsonl mnt"
    run -1 entryfs search mnt --also other.jsonl nowhere
    run -2 entryfs search mnt --also other.jsonl '"open'
    run -1 entryfs search mnt --also missing.json slow
    assert_contains "$output" missing.json
    assert_contains "$output" conversations/a
    assert_equal "$(entryfs --complete search mnt --also '')" files
}

@test "--markdown prints the paths of pages" {
    assert_equal "$(entryfs search store.json --markdown slow)" \
        ".markdown/conversations/2026-01-01 First.md"
    mount_store store.json mnt
    grep -q 'Java slow' "$(entryfs search mnt --markdown slow)"
    run -2 entryfs search mnt --markdown --json
}

@test "a query word that names a store gets a warning" {
    mount_store store.json mnt
    run -1 entryfs search mnt other.jsonl rust
    assert_contains "$output" "other.jsonl is taken as a word to find"
    run -1 entryfs search other.jsonl mnt
    assert_contains "$output" "put --also before it"
    mkdir rust
    run -0 --separate-stderr entryfs search mnt rust
    # shellcheck disable=SC2154 # set by run
    assert_equal "$stderr" ""
}
