#!/usr/bin/env bats
# Runs the commands of docs/recovery.md.

load common
load transfer

# blocks FENCE: the lines of the page's code blocks that open with it.
blocks() {
    awk -v fence="$1" '/^```/ { is_open = !is_open; wanted = is_open && $0 == fence; next } wanted' \
        "$BATS_TEST_DIRNAME/../../docs/recovery.md"
}

@test "the commands of the recovery page work, and print what it shows" {
    mount_require
    blocks '```sh' >commands
    blocks '```' >shown
    timeout 100 bash -e -o pipefail commands >printed 3>&-
    [[ -s shown ]]
    run -1 grep --invert-match --line-regexp --fixed-strings --file=printed shown
    holds '["milk","stamps","key: [REDACTED]"]' '[.notes[].title]' store.json
    run -1 grep -r --devices=skip sk-4f9a store.json store.json.entryfs
}
