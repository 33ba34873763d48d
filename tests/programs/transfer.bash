# For the tests of compact, export, import and rotate, which run each scenario twice: with
# WAY=unmounted on the store itself, and with WAY=mounted through its daemon.

# Each sample, with the number of its entries.
# shellcheck disable=SC2034
SAMPLES=(entryfs.json:6 choff.json:4 forge.json:4 jotter.json:2 mcp-memory.jsonl:7 chatgpt.json:3
    claude.json:2 open-webui.json:1 lowdb.json:3 fine-tuning.jsonl:3)

# target_open STORE: sets TARGET.
target_open() {
    TARGET=$1
    if [[ $WAY == mounted ]]; then
        TARGET=$1.mnt
        mount_store "$1" "$TARGET"
    fi
}

# target_sample NAME: opens a copy of the sample, of the same name.
target_sample() {
    sample_copy "$1" "$1"
    target_open "$1"
}

efs() {
    timeout 60 entryfs "$@"
}

# prints EXPECTED ARGUMENT...: entryfs succeeds, with exactly this on stdout.
prints() {
    local actual
    actual=$(efs "${@:2}") || return
    assert_equal "$actual" "$1"
}

# refuses STATUS PART ARGUMENT...: entryfs exits with STATUS, and says PART.
refuses() {
    local actual result=0
    actual=$(efs "${@:3}" 2>&1) || result=$?
    assert_contains "$actual" "$2" && assert_equal "$result" "$1"
}

# holds EXPECTED FILTER FILE
holds() {
    assert_equal "$(jq --compact-output "$2" "$3")" "$1"
}

# snapshot_count STORE
snapshot_count() {
    find . -path "./$1.entryfs/backups/*.json" -print -o -name '*.mnt' -prune | wc -l
}
