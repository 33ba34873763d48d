#!/usr/bin/env bats

load common
load transfer

SHARDS_MADE=$'Created chats.json in the format chatgpt.\nAdded 4, updated 0, skipped 0.'

every_format() {
    local sample name
    for sample in "${SAMPLES[@]}"; do
        name=${sample%:*}
        target_sample "$name"
        prints "Added 0, updated 0, skipped ${sample#*:}." \
            import "$TARGET" "$SAMPLES_DIR/$name" --replace
        cmp "$name" "$SAMPLES_DIR/$name"
        assert_equal "$(snapshot_count "$name")" 0
    done
}

newer_wins() {
    target_sample claude.json
    jq '.[0].name = "newer" | .[0].updated_at = "2027-01-01T00:00:00Z" |
        .[1].name = "older" | .[1].updated_at = "2001-01-01T00:00:00Z" |
        . + [.[0] | .uuid = "third" | .name = "added"]' claude.json >in.json
    local stale='1 differs but is not newer; --replace takes the incoming version.'
    prints $'Would add 1, update 1 and skip 1.\n'"$stale" import "$TARGET" in.json --dry-run
    cmp claude.json "$SAMPLES_DIR/claude.json"
    prints $'Added 1, updated 1, skipped 1.\n'"$stale" import "$TARGET" in.json
    holds "[\"newer\",$(jq '.[1].name' "$SAMPLES_DIR/claude.json"),\"added\"]" '[.[].name]' claude.json
    cmp claude.json.entryfs/backups/*.json "$SAMPLES_DIR/claude.json"
    prints 'Added 0, updated 1, skipped 2.' import "$TARGET" - --replace <in.json
    holds '["newer","older","added"]' '[.[].name]' claude.json
    assert_equal "$(wc -l <claude.json)" 0
}

deleted_stay_deleted() {
    target_sample forge.json
    efs compact "$TARGET" --keep-recent 1
    prints $'Added 0, updated 0, skipped 4.\n3 were deleted from this store, and so left out.' \
        import "$TARGET" "$SAMPLES_DIR/forge.json" --replace
    target_sample choff.json
    printf '{"id":"%s","content":"x"}\n' conv_1798196434261_51524b64 fresh >in.jsonl
    prints $'Added 1, updated 0, skipped 1.\n1 was deleted from this store, and so left out.' \
        import "$TARGET" in.jsonl
    grep -q '"id": "fresh"' choff.json
}

all_or_nothing() {
    target_sample jotter.json
    echo '{"title": "milk"}' >good.json
    printf '[\n  {"id": "a", "title": "x"},\n  {"id": "b", "title": 7}\n]' >bad.json
    refuses 1 'bad.json:3:24: notes/ of the jotter store cannot hold b: "title"' \
        import "$TARGET" good.json bad.json
    printf '{\n  "title": "x",\n}' >comma.json
    refuses 1 'comma.json:3:1: ' import "$TARGET" good.json comma.json
    refuses 1 "cannot hold this file's conversations (format entryfs)" \
        import "$TARGET" good.json "$SAMPLES_DIR/entryfs.json"
    refuses 1 'absent.json: cannot open it' import "$TARGET" good.json absent.json
    cmp jotter.json "$SAMPLES_DIR/jotter.json"
}

single_entries() {
    target_sample entryfs.json
    echo '{"title": "milk"}' >shop.json
    jq -n '{messages: [{role: "user", content: "hello"}]}' >talk.JSON
    echo '{"message": "Later", "session_id": "debug"}' >debug-3.json
    echo '{"message": "Last", "session_id": "debug"}' >debug-4.json
    prints 'Added 4, updated 0, skipped 0.' import "$TARGET" shop.json talk.JSON debug-[34].json
    holds '["talk","shop","",[]]' '[.conversations[2].id, (.notes[1] | .id, .body, .tags)]' \
        entryfs.json
    holds '[["debug-3",3],["debug-4",4]]' '[.checkpoints[3:][] | [.id, .sequence_number]]' \
        entryfs.json
    prints 'Added 0, updated 0, skipped 4.' \
        import "$TARGET" shop.json talk.JSON debug-[34].json --replace
    prints 'Added 1, updated 0, skipped 0.' import "$TARGET" <(cat shop.json)
    prints 'Added 0, updated 0, skipped 1.' import "$TARGET" - <shop.json
}

next_month() {
    require zip
    cp -r --no-preserve=mode "$SAMPLES_DIR/chatgpt-shards" export
    zip -qr first.zip export
    prints "$SHARDS_MADE" import chats.json first.zip
    holds "$(jq -cs add export/conversations-*)" . chats.json
    target_open chats.json
    sed -i 's/"Buoy 2"/"Renamed"/; s/1772532060.25/1772532061.25/' export/conversations-001.json
    cp "$SAMPLES_DIR/chatgpt.json" export/conversations-002.json
    mkdir __MACOSX
    echo junk | tee __MACOSX/conversations.json >export/._conversations.json
    zip -qr second.zip export __MACOSX
    prints 'Added 3, updated 1, skipped 3.' import "$TARGET" second.zip
    holds '[7,"Renamed"]' '[length, .[2].title]' chats.json
    prints 'Added 0, updated 0, skipped 21.' \
        import "$TARGET" export/ <(cat second.zip) export/conversations-*.json
}

@test "a new store of a chat export, a memory graph or other JSON has the same bytes" {
    for name in chatgpt.json claude.json open-webui.json mcp-memory.jsonl lowdb.json \
        fine-tuning.jsonl; do
        efs import "new/$name" - <"$SAMPLES_DIR/$name"
        cmp "new/$name" "$SAMPLES_DIR/$name"
    done
}

@test "choff, forge and jotter go into a native store with every field" {
    prints $'Created new.json in the format entryfs.\nAdded 10, updated 0, skipped 0.' \
        import new.json "$SAMPLES_DIR"/{choff,forge,jotter}.json
    for name in choff forge jotter; do
        sed -n '/^    {$/,/^    }/p' "$SAMPLES_DIR/$name.json"
    done | diff - <(sed -n '/^    {$/,/^    }/p' new.json)
}

@test "a failed import leaves no new store" {
    mkdir here
    echo '{"format": "entryfs", "version": 1, "notes": [{"id": "a"}]}' >bad.json
    : >empty.json
    refuses 1 'bad.json:1:47: ' import here/new.json "$SAMPLES_DIR/jotter.json" bad.json
    refuses 1 'empty.json: the file is empty' import here/new.json empty.json
    refuses 1 'end it in .json' import here/new "$SAMPLES_DIR/jotter.json"
    refuses 1 'is not JSON Lines' import here/new.jsonl "$SAMPLES_DIR/claude.json"
    assert_equal "$(ls -A here)" ''
}

@test "a dry run leaves no new store" {
    prints $'Would create here/new.json in the format claude.\nWould add 2, update 0 and skip 0.' \
        import here/new.json "$SAMPLES_DIR/claude.json" --dry-run
    [[ ! -e here ]]
}

@test "a store that has gone missing beside its state is not made again" {
    efs import store.json "$SAMPLES_DIR/jotter.json"
    efs backup store.json
    rm store.json
    refuses 1 'entryfs recover' import store.json "$SAMPLES_DIR/jotter.json"
}

@test "one chat format is not mixed into another" {
    sample_copy chatgpt.json chats.json
    sample_copy entryfs.json native.json
    echo '[{"id": "x"}]' >other.json
    refuses 1 '(format open-webui)' import chats.json "$SAMPLES_DIR/open-webui.json"
    refuses 1 '(format json)' import chats.json other.json
    refuses 1 '(format chatgpt)' import native.json chats.json
    jq '.[0] | .id = "lone"' chats.json >lone.json
    prints 'Added 1, updated 0, skipped 0.' import chats.json lone.json
}

@test "an entry that would nest too deeply in the store is refused" {
    sample_copy jotter.json store.json
    printf '{"title":"x","deep":%s%s}' "$(printf '[%.0s' {1..510})" "$(printf ']%.0s' {1..510})" \
        >deep.json
    refuses 1 'deep.json:1:530: ' import store.json deep.json
}

@test "an entity's name is never made up" {
    sed '2s/"name":"tcp.ip",//' "$SAMPLES_DIR/mcp-memory.jsonl" >in.jsonl
    refuses 1 'in.jsonl:2:1: entities/ of the mcp-memory store cannot hold this entry: "name"' \
        import new.jsonl in.jsonl
}

@test "relations match by their three members" {
    printf '{"type":"relation","from":"%s","to":"c","relationType":"%s"}\n' 'a b' r >store.jsonl
    printf '{"relationType":"%s","type":"relation","from":"%s","to":"c"}\n' 'b r' a r 'a b' >in.jsonl
    run -0 efs import store.jsonl in.jsonl
    assert_equal "${lines[0]}" 'Added 1, updated 0, skipped 1.'
}

@test "an entry without an id is not added again after an edit in the mount" {
    mount_sample fine-tuning.jsonl
    local files=(mnt/entries/*.json)
    timeout 10 sed -i 's/"user"/"human"/' "${files[0]}"
    timeout 10 rm "${files[1]}"
    run -0 efs import mnt "$SAMPLES_DIR/fine-tuning.jsonl"
    assert_equal "${lines[0]}" 'Added 0, updated 0, skipped 3.'
}

@test "a forge database reads as its export" {
    require sqlite3
    sqlite3 file:forge.db <"$SAMPLES_DIR/forge-db.sql"
    sqlite3 forge.db "ALTER TABLE graph_entities ADD COLUMN extra;
        UPDATE graph_entities SET data = replace(data, 'Reproduced', 'Stale') WHERE id = 1"
    mv forge.db ./file:forge.db
    cp ./file:forge.db before
    efs import new.json file:forge.db
    cmp ./file:forge.db before
    holds "$(jq -c '.checkpoints | .[1].trigger.Automatic = "VerificationComplete"' \
        "$SAMPLES_DIR/forge.json")" .checkpoints new.json
    sqlite3 before "UPDATE graph_entities SET data = '{' WHERE id = 3"
    refuses 1 'before: row 3 of graph_entities: its data is not valid JSON' import new.json before
    sqlite3 other.db 'CREATE TABLE t (x)'
    refuses 1 'no such table: graph_entities' import new.json other.db
}

# bytes_put FILE OFFSET ESCAPES
bytes_put() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "a zip that is damaged, locked, empty or too large is refused by name" {
    require zip
    sample_copy chatgpt.json conversations.json
    zip -q0X good.zip conversations.json
    head -c 1000 good.zip >cut.zip
    refuses 1 'cut.zip: the zip is cut off' import new.json cut.zip
    cp good.zip flipped.zip
    bytes_put flipped.zip 48 x
    refuses 1 'flipped.zip/conversations.json: cannot unpack it: CRC error' \
        import new.json flipped.zip
    zip -qP secret locked.zip conversations.json
    refuses 1 'unpack the zip yourself' import new.json locked.zip
    echo hello >chat.html
    zip -q outer.zip chat.html
    refuses 1 'outer.zip: it holds no conversations.json' import new.json outer.zip

    # A member's unpacked size stands 24 bytes into its record in the zip's directory.
    cp conversations.json conversations-1.json
    zip -qX two.zip conversations.json conversations-1.json
    cp two.zip short.zip
    LC_ALL=C grep -aboP 'PK\x01\x02' two.zip >records
    while IFS=: read -r offset _; do
        bytes_put two.zip $((offset + 24)) '\0\0\0\xf0'
        bytes_put short.zip $((offset + 24)) '\x10\0\0\0'
    done <records
    refuses 1 'two.zip: the files to import, unpacked, are past the limit of 4 GiB' \
        import new.json two.zip
    refuses 1 'download the zip again' import new.json short.zip
    [[ ! -e new.json ]]
}

@test "standard input is read from where it stands, also once its writer has gone" {
    mount_sample entryfs.json
    printf 'a heading\n{"id": "a", "title": "A"}' >headed.txt
    { read -r _ && prints 'Added 1, updated 0, skipped 0.' import mnt -; } <headed.txt
    mkfifo pipe
    echo '{"id": "b", "title": "B"}' >pipe 3>&- &
    local pid=$!
    { wait "$pid" && prints 'Added 1, updated 0, skipped 0.' import mnt -; } <pipe
    holds '["renew","a","b"]' '[.notes[].id]' store.json
}

@test "slow work shows progress on a terminal, and wipes it" {
    require script
    mkfifo slow.json
    script -qefc 'entryfs import new.json slow.json' screen >/dev/null </dev/null 3>&- &
    local pid=$!
    { await grep -qs 'Reading (' screen && cat "$SAMPLES_DIR/claude.json"; } >slow.json
    wait "$pid"
    assert_contains "$(<screen)" $' s)\r\033[KCreated new.json'
}

@test "importing a store into itself changes nothing, in every format" {
    WAY=unmounted every_format
}

@test "importing a store into itself changes nothing, in every format, mounted" {
    WAY=mounted every_format
}

@test "the newer entry wins, or the incoming one under --replace" {
    WAY=unmounted newer_wins
}

@test "the newer entry wins, or the incoming one under --replace, mounted" {
    WAY=mounted newer_wins
}

@test "deleted ids stay deleted" {
    WAY=unmounted deleted_stay_deleted
}

@test "deleted ids stay deleted, mounted" {
    WAY=mounted deleted_stay_deleted
}

@test "one bad entry stops the whole import, and is located" {
    WAY=unmounted all_or_nothing
}

@test "one bad entry stops the whole import, and is located, mounted" {
    WAY=mounted all_or_nothing
}

@test "single entries find their collection and are completed" {
    WAY=unmounted single_entries
}

@test "single entries find their collection and are completed, mounted" {
    WAY=mounted single_entries
}

@test "next month's zip merges without duplicates" {
    WAY=unmounted next_month
}

@test "next month's zip merges without duplicates, mounted" {
    WAY=mounted next_month
}
