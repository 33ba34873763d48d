#!/usr/bin/env bats
# Holds docs/editing.md and docs/markdown.md to what the program and the tool matrix do.

load common
load page

@test "the examples print what the page shows" {
    require jq sponge flock
    mount_sample entryfs.json
    page_examples_run editing.md
    timeout 30 entryfs sync mnt
    entryfs check store.json
}

@test "the examples of Markdown pages print what the manual shows" {
    require jq
    mount_sample entryfs.json
    page_examples_run markdown.md
}

@test "the table of tools is the matrix's" {
    sed -En 's/^@test "(.*)" +\{ matrix \w+ +(\w+) +(\w+) +(\w+); \}$/\1|\2|\3|\4/p' \
        "$BATS_TEST_DIRNAME/editors.bats" >tested
    assert_equal "$(wc -l <tested)" "$(grep -c '^@test' "$BATS_TEST_DIRNAME/editors.bats")"
    sed -n '/^| Tool |/,/^$/p' "$DOCS/editing.md" | tr -d '*' |
        sed -En '3,$s/^\| (.*) \| .* \| (.*) \| (.*) \| (.*) \|$/\1|\2|\3|\4/p' >documented
    diff tested documented
}
