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

# quoted: each `name` on standard input, sorted.
# shellcheck disable=SC2016
quoted() {
    grep -o '`[^`]*`' | tr -d '`' | sort
}

@test "the page names the tools of the matrix, and those that hide a refusal" {
    sed -En 's/^@test "(.*)" +\{ matrix \w+ +reports +reports +(reports|hides); \}$/\2 \1/p' \
        "$BATS_TEST_DIRNAME/editors.bats" >tested
    assert_equal "$(wc -l <tested)" "$(grep -c '^@test' "$BATS_TEST_DIRNAME/editors.bats")"
    page_section editing.md 'Tested tools' >section
    assert_equal "$(grep '^|' section | quoted)" "$(cut -d ' ' -f 2- tested | sort)"
    assert_equal "$(sed -n '/These hide/,/\.$/p' section | quoted)" \
        "$(sed -n 's/^hides //p' tested | sort)"
}
