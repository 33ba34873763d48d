#!/usr/bin/env bats
# Editors in a terminal save an entity while the real MCP memory server adds to it.

load common
load editors
load mcp

setup_file() {
    server_install
}

setup() {
    common_setup
    require node npm jq
    # shellcheck disable=SC2034
    ENTRY=$SCRATCH/mnt/entities/e.json READY=entityType
    : >store.json
    mount_store store.json mnt format=mcp-memory
    server_start renaming
    call create_entities '{"entities":[{"name":"e","entityType":"k","observations":["first"]}]}'
    await test -e "$ENTRY"
}

teardown() {
    terminal_stop
    server_stop
    common_teardown
}

observed() {
    server_observe e "$1"
    await grep -q "$1" "$ENTRY"
}

# saved_as TYPE KEYS...: sends the keys, and agrees to each warning that the file has changed.
saved_as() {
    keys "${@:2}"
    await has_type "$1"
    timeout 60 entryfs sync mnt
}

has_type() {
    if screen_has 'write to it \(y/n\)\? *$|continue saving\?|edit the buffer\?'; then
        keys y
        await screen_lacks 'write to it \(y/n\)\? *$|continue saving\?|edit the buffer\?'
    elif screen_has 'Save anyway\? \(yes or no\) *$'; then
        keys yes Enter
        await screen_lacks 'Save anyway\? \(yes or no\) *$'
    fi
    grep -qF "\"$1\"" "$ENTRY"
}

# change_DRIVER OLD NEW: changes the entity's type from OLD to NEW, which ends in OLD, and saves.
change_vim() { saved_as "$2" Enter ":%s/\"$1\"/\"$2\"/" Enter :w Enter; }
change_vim_copy() { change_vim "$@"; }
change_nvim_copy() { change_vim "$@"; }
change_nano() { saved_as "$2" "M-\\" C-w "$1\"" Enter "${2%"$1"}" C-s; }
change_emacs() {
    keys 'M->' C-r "$1\"" Enter "${2%"$1"}"
    await emacs_has_typed "$2"
    saved_as "$2" C-x C-s
}

emacs_has_typed() {
    has_type "$1" || screen_has "\"$1\""
}

open_nvim_copy() { vi_start nvim -c 'set backupcopy=yes'; }

entity_is() {
    server_sees "$1" '.entities[0] | [.entityType] + .observations'
    mount_shows "$1" '[.entityType] + .observations' "$ENTRY"
    assert_equal "$(entryfs status --json mnt | jq '.conflicts | length')" 0
}

saves_twice() {
    "open_$1"
    observed second
    "change_$1" k ak
    observed third
    "change_$1" ak bak
    entity_is '["bak","first","second","third"]'
}

@test "vim saves twice and keeps what the server added" {
    saves_twice vim
}

@test "vim with backupcopy=yes saves twice and keeps what the server added" {
    saves_twice vim_copy
}

@test "nvim with backupcopy=yes saves twice and keeps what the server added" {
    saves_twice nvim_copy
}

@test "nano saves twice and keeps what the server added" {
    saves_twice nano
}

@test "emacs saves twice and keeps what the server added" {
    saves_twice emacs
}

@test "vim keeps what the server added when its first save is refused" {
    local driver
    for driver in vim vim_copy; do
        "open_$driver"
        observed "during-$driver"
        keys ':%s/"k"/5/' Enter ':w!' Enter
        await screen_has 'write to it|E[0-9]+: '
        screen_has 'E[0-9]+: ' || keys y
        await screen_has 'E[0-9]+: '
        saved_as ak Enter ':%s/: 5/: "ak"/' Enter :w Enter
        saved_as k Enter ':%s/"ak"/"k"/' Enter :w Enter
        DRIVER=$driver tool_close
    done
    entity_is '["k","first","during-vim","during-vim_copy"]'
}

@test "after a reload, vim can undo what the server added, with or without a backup" {
    local skip
    open_vim_copy
    for skip in '' '*'; do
        observed second
        saved_as "k$skip" Enter ":set backupskip=$skip" Enter ':e!' Enter \
            ":g/second/d" Enter ':%s/"first",/"first"/' Enter ":%s/\"k\"/\"k$skip\"/ | w" Enter
        await mount_shows '["first"]' .observations "$ENTRY"
        timeout 60 entryfs sync mnt
    done
    entity_is '["k*","first"]'
}

@test "after a reload, emacs can undo what the server added" {
    open_emacs
    observed second
    keys M-: '(revert-buffer t t)' Enter
    await screen_has second
    keys M-: '(progn (re-search-forward ",[^,]*second.") (replace-match "") (save-buffer))' Enter
    await mount_shows '["first"]' .observations "$ENTRY"
    entity_is '["k","first"]'
}
