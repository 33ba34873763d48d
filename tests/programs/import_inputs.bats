#!/usr/bin/env bats
# Who reads the files of an import, and what happens when its arguments are swapped.

load common
load transfer

# holders_of FILE: the processes that have it open.
holders_of() {
    find /proc/[0-9]*/fd -lname "$PWD/$1" 2>/dev/null | cut -d/ -f3 | sort -u | xargs
}

is_held_by() {
    [[ $(holders_of "$1") == "$2" ]]
}

@test "the command itself waits for a stalled pipe, so the mount can go" {
    mount_sample entryfs.json
    mkfifo stalled.json
    sleep 60 >stalled.json 3>&- &
    local writer=$!
    entryfs import mnt stalled.json 3>&- &
    local reader=$!
    local result=0
    await is_held_by stalled.json "$(printf '%s\n' "$writer" "$reader" | sort | xargs)" || result=$?
    mount_stop mnt || result=$?
    kill "$reader" "$writer"
    assert_equal "$result" 0
    cmp store.json "$SAMPLES_DIR/entryfs.json"
}

@test "importing state.db leaves the daemon its locks" {
    mount_sample entryfs.json
    echo '{"title": "milk"}' >mnt/notes/shop.json
    local inode
    inode=$(stat -c %i store.json.entryfs/state.db)
    grep -q "POSIX.*:$inode " /proc/locks
    refuses 1 'state.db: cannot read checkpoints from the database' \
        import mnt store.json.entryfs/state.db
    grep -q "POSIX.*:$inode " /proc/locks
}

@test "files in the mount itself, and a database, reach the daemon" {
    require sqlite3
    mount_sample entryfs.json
    mkdir mnt/inbox
    echo '{"title": "milk"}' >mnt/inbox/shop.json
    sqlite3 forge.db <"$SAMPLES_DIR/forge-db.sql"
    prints 'Added 5, updated 0, skipped 0.' import mnt mnt/inbox forge.db
    prints 'Added 0, updated 0, skipped 4.' import mnt - <forge.db
    holds '["renew","shop"]' '[.notes[].id]' store.json
}

store_or_entry() {
    echo '{"posts": [{"id": 1}]}' >db.json
    target_open db.json
    echo '{"title": "Mine", "posts": [{"id": 2}]}' >in.json
    prints 'Added 1, updated 0, skipped 0.' import "$TARGET" in.json
    holds '{"posts":[{"id":1},{"id":2}]}' . db.json
}

@test "an object with a collection of the store's is a store, not an entry" {
    WAY=unmounted store_or_entry
}

@test "an object with a collection of the store's is a store, not an entry, mounted" {
    WAY=mounted store_or_entry
}

@test "swapped arguments get the right command line" {
    require zip
    mkdir 'my export'
    sample_copy claude.json 'my export/conversations.json'
    sample_copy claude.json conversations.json
    zip -q export.zip conversations.json
    refuses 1 'export.zip: it is a zip, not a store; the store comes first, as in: entryfs import chats.json export.zip' \
        import export.zip chats.json
    refuses 1 "entryfs import chats.json 'my export' export.zip" \
        import 'my export' export.zip chats.json
    refuses 1 'entryfs import chats.json -' import - chats.json </dev/null
    refuses 1 'entryfs import chats.json conversations.json' import conversations.json chats.json
    [[ ! -e chats.json && ! -e conversations.json.entryfs && ! -e export.zip.entryfs ]]

    run -0 efs import chats.json export.zip
    assert_equal "${#lines[@]}" 2
    run -0 efs import conversations.json chats.json --dry-run
    assert_contains "$output" 'the other way round is: entryfs import chats.json conversations.json'
    mkdir unused
    refuses 1 'nothing is mounted on this directory; mount it' import unused export.zip
}
