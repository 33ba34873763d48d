#!/usr/bin/env bats
# What the state beside a store remembers, and what happens when the two are parted.

load common
load transfer

format_of() {
    entryfs status "$@" --json | jq -r .format
}

@test "a format that was chosen for an import is remembered" {
    entryfs import all.json "$SAMPLES_DIR/chatgpt.json" "$SAMPLES_DIR/claude.json" -o format=json
    assert_equal "$(format_of all.json)" json
    mount_store all.json mnt
    assert_equal "$(format_of mnt)" json
    mount_stop
    assert_equal "$(format_of all.json)" json
}

@test "a chosen format stands against detection, until another is chosen" {
    cp "$SAMPLES_DIR/chatgpt.json" store.json
    local format
    for format in json claude chatgpt; do
        entryfs sync store.json -o "format=$format"
        entryfs sync store.json
        assert_equal "$(format_of store.json)" "$format"
    done
    entryfs sync store.json -o format=claude
    cp store.json before.json
    entryfs recover store.json
    cmp store.json before.json
}

@test "naming the format that is detected anyway does not let a wrong file in" {
    cp "$SAMPLES_DIR/choff.json" store.json
    entryfs sync store.json -o format=choff
    echo '{"other":[{"id":1}]}' >store.json
    refuses 1 'the file had the format choff' sync store.json
}

@test "a store that was moved without its state is told where that is" {
    local target
    for target in renamed.json below/store.json; do
        mkdir -p below
        cp "$SAMPLES_DIR/entryfs.json" store.json
        entryfs backup store.json
        mv store.json "$target"
        assert_contains "$(entryfs backup "$target" 2>&1)" "moved without its state"
        rm -r "$target.entryfs"
        assert_contains "$(entryfs sync "$target" 2>&1)" "$PWD/store.json.entryfs"
        rm -r store.json.entryfs
    done
}

@test "the state of another store is not taken for it, and a first mount says that it starts one" {
    cp "$SAMPLES_DIR/entryfs.json" gone.json
    entryfs backup gone.json
    rm gone.json
    cp "$SAMPLES_DIR/chatgpt.json" store.json
    mount_store store.json mnt
    assert_equal "$(entryfs status mnt --json | jq .notice)" null
    mount_stop
    mount_store store.json mnt
    assert_equal "$(grep -c '^  state    new' "$DAEMON_LOG")" 1
}
