#!/usr/bin/env bats
# Runs the commands of docs/recovery.md.

load common
load page
load transfer

@test "the commands of the recovery page work, and print what it shows" {
    mount_require
    page_blocks recovery.md sh >commands
    page_blocks recovery.md '' >shown
    timeout 100 bash -e -o pipefail commands >printed 3>&-
    run -1 grep --invert-match --line-regexp --fixed-strings --file=printed shown
    holds '["milk","stamps","key: [REDACTED]"]' '[.notes[].title]' store.json
    run -1 grep -r --devices=skip sk-4f9a store.json store.json.entryfs
}
