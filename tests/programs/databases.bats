#!/usr/bin/env bats
# SQLite databases as stores: forge's, and LangGraph's from Python and from JavaScript.

load common
load transfer

FIRST=d23f0824-128b-4f33-8c5c-7fd0a6a3a450 # it has two rows
AUTO=9531985d-5d9d-49f8-9818-e811892f902b
FOUND=36f675cc-81e7-4ef5-a8e2-5d940ed90475
JS_LAST=1f2008a5-5c4b-6bb0-8001-9ca5623f2630
JS_MIDDLE=1f2008a5-5c0e-6b20-8000-daf03ee2b348
PY_LAST=1f2008a5-4856-6695-8002-ea8b4c5a3467
PY_TOOLS=1f2008a5-4841-6881-8002-b56e81907d42
PY_WRITES=1f2008a5-483e-60ee-8001-67eabde65607

setup() {
    common_setup
    require sqlite3 jq
}

sql() {
    sqlite3 -cmd '.timeout 20000' c.db "$@"
}

# database SAMPLE: makes c.db, in the journal mode that its owner uses.
database() {
    sqlite3 c.db <"$SAMPLES_DIR/$1.sql"
    [[ $1 != langgraph* ]] || sql 'PRAGMA journal_mode = WAL' >/dev/null
}

mount_database() {
    database "$1"
    mount_store c.db mnt
}

# edit ID FILTER
edit() {
    local text
    text=$(jq "$2" "mnt/checkpoints/$1.json") && cat <<<"$text" >"mnt/checkpoints/$1.json"
}

# refused ID FILTER PART: the edit fails, for a reason with PART in it.
refused() {
    run ! edit "$1" "$2"
    await grep -rqF -- "$3" mnt/.rejected
}

all_rows() {
    sql 'SELECT thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type,
            quote(checkpoint), quote(metadata) FROM checkpoints ORDER BY 1, 2, 3;
        SELECT checkpoint_id, task_id, idx, channel, type, quote(value) FROM writes ORDER BY 1, 2, 3'
}

both_ways() {
    mkdir unmounted mounted
    cd unmounted && WAY=unmounted "$1"
    cd ../mounted && WAY=mounted "$1"
}

target_database() {
    database "$1"
    TARGET=c.db
    if [[ $WAY == mounted ]]; then
        TARGET=$PWD/mnt
        mount_store c.db "$TARGET"
    fi
}

@test "forge's rows read as its export, and an edit changes one row" {
    mount_database forge-db
    assert_equal "$(jq -sc 'sort_by(.sequence_number)' mnt/checkpoints/*)" \
        "$(jq -c '.checkpoints | .[1].trigger.Automatic = "VerificationComplete"' "$SAMPLES_DIR/forge.json")"
    sql 'ALTER TABLE graph_entities ADD COLUMN extra DEFAULT 7; CREATE TABLE other (x)'
    local others inode
    others=$(sql 'SELECT * FROM graph_entities WHERE id != 3') inode=$(stat -c %i c.db)
    edit "$FOUND" '.message = "Edited" | .state.env_vars.TZ = "UTC"'
    efs sync mnt
    assert_equal "$(sql 'SELECT * FROM graph_entities WHERE id != 3')" "$others"
    assert_equal "$(stat -c %i c.db) $(sql 'PRAGMA journal_mode')" "$inode delete"
    sql 'SELECT data FROM graph_entities WHERE id = 3' >row
    holds '["Edited","manual","UTC",true]' \
        '[.message, .trigger, (.state_data | fromjson).env_vars.TZ, keys == keys_unsorted]' row
    holds "\"$(jq -cj 'del(.checksum)' "mnt/checkpoints/$FOUND.json" | sha256sum | cut -c1-64)\"" .checksum row
    refused "$FOUND" '.session_id = "nobody"' 'a UUID'
}

@test "a new forge checkpoint is completed, and reads as the database has it" {
    mount_database forge-db
    local id=0b0d549b-6f03-475a-9600-a35a099950d8
    echo '{"message": "New", "trigger": {"Automatic": "GapFilled"}}' >"mnt/checkpoints/$id.json"
    cp "mnt/checkpoints/$id.json" saved
    holds '[4,"VerificationComplete"]' '[.sequence_number, .trigger.Automatic]' saved
    mount_restart
    cmp saved "mnt/checkpoints/$id.json"
    run -0 efs check c.db
    [[ $output != *$id* ]]
}

@test "a delete takes every row of a name, and the trash brings it back" {
    mount_database forge-db
    rm "mnt/checkpoints/$FIRST.json"
    efs sync mnt
    assert_equal "$(sql 'SELECT group_concat(id) FROM graph_entities')" 2,3,4,6
    mv "mnt/.trash/checkpoints/$FIRST.json" mnt/checkpoints/
    efs sync mnt
    assert_equal "$(sql "SELECT data FROM graph_entities WHERE name = '$FIRST'")" \
        "$(sqlite3 :memory: ".read $SAMPLES_DIR/forge-db.sql" 'SELECT data FROM graph_entities WHERE id = 1')"
}

@test "a row that forge cannot read is passed over, as forge does, and check names it" {
    database forge-db
    sql "UPDATE graph_entities SET data = '{' WHERE id IN (3, 5)"
    mount_store c.db mnt
    [[ -e mnt/checkpoints/$FIRST.json && ! -e mnt/checkpoints/$FOUND.json ]]
    refuses 1 'row 3 of graph_entities: its data is not valid JSON' check mnt
    refuses 1 "c.db: checkpoints/$AUTO.json:" check c.db
}

keep_writing() {
    while [[ ! -e enough ]]; do echo 'UPDATE ticks SET n = n + 1;'; done |
        sql -cmd 'PRAGMA synchronous = OFF'
}

gives_way() {
    [[ $(efs check c.db 2>&1) == *'its pages were not checked'* ]]
}

@test "without WAL, check works on a copy, and gives way to a busy owner" {
    database forge-db
    sql 'CREATE TABLE ticks AS SELECT 0 AS n; CREATE TABLE bulk AS SELECT zeroblob(40000000)'
    keep_writing 3>&- &
    local owner=$! has_given_way=1
    await gives_way || has_given_way=0
    touch enough
    wait "$owner"
    ((has_given_way))
    dd if=/dev/zero of=c.db bs=4096 seek=5000 count=1 conv=notrunc status=none
    refuses 1 'the database is damaged' check c.db
}

forge_commands() {
    target_database forge-db
    efs export "$TARGET" --session 6513270e-269e-4d37-b2a7-4de452e6b438 >session.json 2>/dev/null
    holds 4 '.checkpoints | length' session.json
    sql "INSERT INTO graph_entities (kind, name, data) VALUES ('Big', 'b', zeroblob(2000000));
        DELETE FROM graph_entities WHERE kind = 'Big'"
    efs backup "$TARGET" --name whole
    prints 'Moved 2 checkpoints to .trash and kept 2.' compact "$TARGET" --keep-recent 1 --keep-tag milestone
    assert_equal "$(sql 'SELECT group_concat(id) FROM graph_entities')" 3,4,6
    assert_contains "$(efs diff "$TARGET" whole)" '0 added, 0 changed, 2 removed'
    efs vacuum "$TARGET"
    (($(stat -c %s c.db) < 100000))
    prints 'Added 2, updated 0, skipped 2.' import "$TARGET" "$SAMPLES_DIR/forge.json"
    efs restore "$TARGET" whole
    efs export "$TARGET" 2>/dev/null >restored.json
    holds "$(jq -c '.checkpoints | sort_by(.id)' session.json)" '.checkpoints | sort_by(.id)' restored.json
    assert_equal "$(sqlite3 c.db.entryfs/backups/whole.db 'SELECT count(*) FROM graph_entities')" 6
    assert_contains "$(efs search "$TARGET" cause)" 'Found the cause'
    efs stats "$TARGET" --json >stats.json
    holds "$(stat -c %s c.db)" .size stats.json
    refuses 1 'only a store that is one JSON file can be rotated' rotate "$TARGET" --size 1K
}

@test "compact, export, import, vacuum, restore, search and stats work on forge's database" {
    both_ways forge_commands
}

@test "a database of an unknown kind is refused by name, and left alone" {
    sql 'CREATE TABLE boats (x); CREATE TABLE checkpoints (y)'
    cp c.db before
    refuses 1 'its tables are boats, checkpoints' mount c.db mnt
    refuses 1 'only JSON can be recovered' recover c.db
    cmp c.db before
    [[ ! -e c.db.entryfs ]]
}

@test "the owner's inserts, updates and deletes show, and what they replace is kept" {
    mount_database langgraph-js
    sql "UPDATE checkpoints SET checkpoint = CAST(replace(checkpoint, 'six twelve', 'six twenty') AS BLOB)"
    await grep -q 'six twenty' "mnt/checkpoints/$JS_LAST.json"
    grep -rq 'six twelve' "mnt/.history/checkpoints/$JS_LAST"
    sql "INSERT INTO writes VALUES ('tides', '', '$JS_LAST', 't', -3, '__interrupt__', 'json', '\"wait\"')"
    await grep -q __interrupt__ "mnt/checkpoints/$JS_LAST.json"
    sql "DELETE FROM checkpoints WHERE checkpoint_id = '$JS_MIDDLE'"
    await grep -qs 'At 06:12' "mnt/.trash/checkpoints/$JS_MIDDLE.json"
    assert_equal "$(sql 'PRAGMA journal_mode')" wal
}

@test "the owner's delete or insert stands, even just after a commit of that entry" {
    mount_database langgraph-js
    sql '.backup first.db'
    cp "mnt/checkpoints/$JS_LAST.json" mnt/checkpoints/fork.json
    edit "$JS_LAST" '.metadata.mine = 1'
    rm "mnt/checkpoints/$JS_MIDDLE.json"
    efs sync mnt
    sql "ATTACH 'first.db' AS first; BEGIN; DELETE FROM checkpoints;
        INSERT INTO checkpoints SELECT * FROM first.checkpoints WHERE checkpoint_id = '$JS_MIDDLE'; COMMIT"
    await test ! -e "mnt/checkpoints/$JS_LAST.json"
    efs sync mnt
    assert_equal "$(sql 'SELECT checkpoint_id FROM checkpoints')" "$JS_MIDDLE"
    [[ -e mnt/.trash/checkpoints/fork.json && $(efs status mnt) != *'both sides'* ]]
}

@test "an update is found in a database that is verified in slices" {
    sqlite3 c.db <"$SAMPLES_DIR/langgraph-js.sql"
    sql "INSERT INTO checkpoints SELECT 't', '', 'c' || value, NULL, 'json', '{}', '{}' FROM generate_series(1, 9000)"
    mount_store c.db mnt
    sql "UPDATE checkpoints SET metadata = '{\"late\": 1}' WHERE checkpoint_id = 'c9000'"
    await grep -q late mnt/checkpoints/c9000.json
}

@test "a command sees an update that the background search has not found yet" {
    sqlite3 c.db <"$SAMPLES_DIR/langgraph-js.sql"
    sql "INSERT INTO checkpoints SELECT 't', '', 'c' || value, NULL, 'json', '{}', '{}' FROM generate_series(1, 26000)"
    mount_store c.db mnt
    sql "UPDATE checkpoints SET metadata = '{\"late\": 1}' WHERE checkpoint_id = 'c26000'"
    efs export mnt >all.json
    grep -q late all.json
}

# is_small: the daemon holds less than half of what the test has stored. ASan keeps freed memory.
is_small() {
    grep -q libasan "/proc/${MOUNT_PID[$SCRATCH/mnt]}/maps" ||
    (($(awk '/^RssAnon/ { print $2 }' "/proc/${MOUNT_PID[$SCRATCH/mnt]}/status") < 16000))
}

@test "imported, read and saved entries leave memory, and still reach the history" {
    mount_database langgraph-js
    sqlite3 other.db <"$SAMPLES_DIR/langgraph-js.sql"
    sqlite3 other.db "INSERT INTO checkpoints SELECT 't', '', 'c' || value, NULL, 'json',
        json_object('text', hex(zeroblob(200000))), '{}' FROM generate_series(1, 80)"
    efs import mnt other.db
    await is_small
    cat mnt/checkpoints/* >/dev/null
    await is_small
    sed -i 's/"000/"111/' mnt/checkpoints/c[0-9]*.json
    efs sync mnt
    await is_small
    sql "DELETE FROM checkpoints WHERE checkpoint_id = 'c7'"
    await grep -qs '"111' mnt/.trash/checkpoints/c7.json
    grep -rq '"000' mnt/.history/checkpoints/c7
}

@test "a save waits for the owner's transaction, and merges with it" {
    mount_database langgraph-js
    mkfifo statements
    sql <statements >answers 3>&- &
    local owner=$! fd
    exec {fd}>statements
    echo "BEGIN IMMEDIATE; UPDATE checkpoints SET metadata = json_set(metadata, '\$.owner', 1); SELECT 'locked';" >&"$fd"
    await grep -q locked answers
    edit "$JS_LAST" '.metadata.mine = 2'
    echo 'COMMIT;' >&"$fd"
    exec {fd}>&-
    wait "$owner"
    efs sync mnt
    assert_equal "$(sql "SELECT json_extract(metadata, '\$.owner', '\$.mine') FROM checkpoints WHERE checkpoint_id = '$JS_LAST'")" '[1,2]'
}

@test "a database that is replaced or copied over is read again" {
    mount_database langgraph-js
    sqlite3 other.db <"$SAMPLES_DIR/langgraph-python.sql"
    sql '.backup first.db'
    rm c.db-wal c.db-shm
    mv other.db c.db
    await test -e "mnt/checkpoints/$PY_LAST.json"
    [[ -e mnt/.trash/checkpoints/$JS_LAST.json ]]
    cp first.db c.db
    await test -e "mnt/checkpoints/$JS_LAST.json"
}

@test "an edit of Python's msgpack changes only the edited bytes" {
    mount_database langgraph-python
    local before
    before=$(all_rows)
    sed -i 's/At 06:12/At 07:13/' "mnt/checkpoints/$PY_TOOLS.json" "mnt/checkpoints/$PY_WRITES.json"
    efs sync mnt
    [[ $(all_rows) != "$before" ]]
    assert_equal "$(all_rows | sed 's/41742030373A3133/41742030363A3132/g')" "$before"
}

@test "every checkpoint comes back from the trash byte for byte" {
    database langgraph-python
    sql "INSERT INTO writes SELECT 'tides', '', '$PY_LAST', 't', column1, 'c', column2, column3 FROM (VALUES
            (0, 'pickle', x'80049501'), (1, 'msgpack+aes', x'00ff'), (2, 'bytes', x'0102'),
            (3, 'msgpack', x'c1'), (10, 'msgpack', x'8201cb3ff0000000000000c0c40100'))"
    mount_store c.db mnt
    local before
    before=$(all_rows)
    rm mnt/checkpoints/*
    efs sync mnt
    assert_equal "$(all_rows)" ''
    mount_restart
    mv mnt/.trash/checkpoints/* mnt/checkpoints/
    efs sync mnt
    assert_equal "$(all_rows | sed 's/20//g')" "${before//20/}"
}

@test "an edit cannot add or change a class, or touch an opaque value" {
    database langgraph-python
    sql "INSERT INTO writes VALUES ('tides', '', '$PY_TOOLS', 't', 0, 'c', 'pickle', x'80049501')"
    mount_store c.db mnt
    local before list=.checkpoint.channel_values.messages
    before=$(all_rows)
    refused "$PY_TOOLS" "${list}[0].value[0] = \"os\"" 'adds the module or class name'
    refused "$PY_TOOLS" "${list}[0].value[0:2] = ${list}[1].value[0:2]" 'changes a module or class name'
    refused "$PY_TOOLS" "$list += [{\"\$ext\": 0, value: [\"os\", \"system\", \"id\"]}]" '"system"'
    refused "$PY_TOOLS" "$list += [{\"\$ext\": 0, bytes: \"k6Jvc6Vwb3BlbqJpZA==\"}]" '"popen"'
    refused "$PY_TOOLS" ".writes[0].value[\"\$opaque\"] = \"AAAA\"" 'read-only'
    refused "$PY_TOOLS" 'del(.checkpoint.channel_versions)' 'LangGraph needs'
    refused "$PY_TOOLS" '.note = 1' 'no column for "note"'
    refused "$PY_TOOLS" ".checkpoint.m = {\"\$bin\": 1}" 'MessagePack cannot hold'
    efs sync mnt
    assert_equal "$(all_rows)" "$before"
    edit "$PY_TOOLS" "del(${list}[2]) | $list += [{role: \"user\", content: \"And low water?\"}]"
    assert_contains "$(efs show mnt "$PY_TOOLS")" 'And low water?'
}

@test "a thread is a session, and its messages are the transcript" {
    mount_database langgraph-python
    run -0 efs show mnt "$PY_TOOLS"
    [[ $output == *'When is high water?'*tide*'At 06:12.'* ]]
    assert_equal "$(find mnt/.by/session/tides -type l | wc -l)" 8
    efs export mnt --session tides >thread.json
    assert_contains "$(efs check thread.json)" 'ok (langgraph, 8 entries)'
    assert_contains "$(efs import new.json c.db)" 'in the format langgraph'
    cp "mnt/checkpoints/$PY_LAST.json" mnt/checkpoints/fork.json
    efs sync mnt
    holds '"fork"' .checkpoint.id mnt/checkpoints/fork.json
    assert_equal "$(sql 'SELECT count(*) FROM checkpoints')" 9
}

@test "a message is edited and added in .markdown" {
    local sample page
    for sample in js:"$JS_LAST" python:"$PY_TOOLS"; do
        rm -rf c.db*
        mount_database "langgraph-${sample%:*}"
        page=$(grep -l "${sample#*:}" mnt/.markdown/checkpoints/*.md)
        sed -i -e 's/^When is high water/When is low water/' -e '$a \\n## user\n\nThank you.' "$page"
        mount_restart
        run -0 efs show mnt "${sample#*:}"
        [[ $output == *'When is low water?'*'Thank you.'* ]]
        mount_stop
    done
}

@test "two threads may have a checkpoint with one id" {
    database langgraph-js
    sql "INSERT INTO checkpoints SELECT 'copy', checkpoint_ns, checkpoint_id, parent_checkpoint_id,
        type, checkpoint, metadata FROM checkpoints"
    mount_store c.db mnt
    local twin=(mnt/checkpoints/"$JS_LAST"~*.json)
    sed -i 's/six twelve/noon/' "${twin[0]}"
    mount_restart
    grep -q noon "${twin[0]}"
    assert_equal "$(sql "SELECT thread_id FROM checkpoints WHERE CAST(checkpoint AS TEXT) LIKE '%noon%'")" copy
}

langgraph_compact() {
    target_database langgraph-python
    sql "INSERT INTO checkpoints SELECT 'ledger', '', 'd' || rowid, NULL, type, checkpoint,
        '{\"counters_since_delta_snapshot\": {}}' FROM checkpoints LIMIT 3"
    run -1 efs compact "$TARGET" --keep-recent 2 --dry-run
    assert_contains "$(efs compact "$TARGET" --keep-recent 2 2>&1)" \
        'the state of the session "ledger" lives in its earlier checkpoints'
    assert_equal "$(sql "SELECT count(*) FROM checkpoints WHERE thread_id = 'ledger'")" 3
    efs compact "$TARGET" --keep-recent 2 --session tides
    assert_equal "$(sql "SELECT substr(checkpoint_id, 10, 4) FROM checkpoints WHERE thread_id = 'tides' ORDER BY 1" | xargs)" \
        '482e 4832 4841 4856'
    assert_equal "$(sql 'SELECT group_concat(substr(checkpoint_id, 10, 4)) FROM writes')" 482e
}

@test "compact keeps the newest of each thread and namespace, and refuses a delta thread" {
    both_ways langgraph_compact
}

purge_databases() {
    target_database langgraph-python
    efs backup "$TARGET" --name early
    sql "CREATE TABLE gone (x); INSERT INTO gone VALUES ('high water'); PRAGMA secure_delete = 0; DROP TABLE gone" >/dev/null
    assert_contains "$(efs purge "$TARGET" --dry-run <<<'high water')" early.db
    efs purge "$TARGET" <<<'high water'
    run -1 grep -rla 'high water' c.db*
    assert_contains "$(efs check "$TARGET")" 'ok (langgraph, 8 entries)'
    assert_contains "$(efs diff "$TARGET" early)" '0 added, 0 changed, 0 removed'
}

@test "purge clears entries, snapshots, free pages and the log" {
    both_ways purge_databases
}

is_rebuilt() {
    [[ $(sql 'PRAGMA freelist_count') == 0 ]]
}

@test "the owner can write while vacuum waits for a reader" {
    database langgraph-js
    sql 'CREATE TABLE gone AS SELECT zeroblob(100000); DROP TABLE gone'
    mkfifo statements
    sql <statements >answers 3>&- &
    local reader=$! fd vacuum written=1
    exec {fd}>statements
    echo "BEGIN; SELECT 'reading' FROM checkpoints;" >&"$fd"
    await grep -q reading answers
    efs vacuum c.db 3>&- {fd}>&- &
    vacuum=$!
    await is_rebuilt
    sleep 0.2
    sqlite3 -cmd '.timeout 2000' c.db 'CREATE TABLE mine (x)' || written=0
    exec {fd}>&-
    wait "$reader" "$vacuum"
    ((written))
}

@test "purge finds a secret in a pickle, and drops the deleted versions that hold it" {
    database langgraph-python
    sql "INSERT INTO writes VALUES ('tides', '', '$PY_LAST', 't', 0, 'c', 'pickle', CAST('.hunter2-secret.' AS BLOB))"
    mount_store c.db mnt
    assert_contains "$(efs purge mnt --dry-run <<<hunter2-secret 2>&1)" 'in binary data'
    sql "BEGIN; DELETE FROM writes WHERE type = 'pickle';
        DELETE FROM checkpoints WHERE checkpoint_id = '$PY_LAST'; COMMIT"
    await test ! -e "mnt/checkpoints/$PY_LAST.json"
    assert_contains "$(efs purge mnt <<<hunter2-secret 2>&1)" "Cleaned .trash/checkpoints/$PY_LAST.json"
    run -1 grep -rlaF "$(printf .hunter2-secret. | base64)" c.db*
}

@test "purge takes forge's superseded rows, and reports what is not its own" {
    database forge-db
    sql "UPDATE graph_entities SET data = replace(data, 'Reproduced', 'hunter2-secret') WHERE id = 1"
    efs purge c.db <<<hunter2-secret
    run -1 grep -rla hunter2 c.db*
    sql "UPDATE graph_entities SET data = '\"hunter2-secret\"' WHERE kind = 'Symbol'"
    run -1 efs purge c.db <<<hunter2-secret
    assert_contains "$output" 'STILL IN'
    assert_equal "$(sql 'SELECT group_concat(id) FROM graph_entities')" 2,3,4,5,6
}

@test "git and .backups go back to earlier versions" {
    require git
    mount_database langgraph-python
    local before
    before=$(all_rows)
    git -C mnt init --quiet
    git -C mnt add checkpoints
    git -C mnt -c user.name=test -c user.email=test@example.invalid commit --quiet -m first
    edit "$PY_TOOLS" 'del(.checkpoint.channel_values.messages[1:])'
    rm "mnt/checkpoints/$PY_LAST.json"
    efs sync mnt
    grep -q ToolMessage mnt/.backups/*/checkpoints/"$PY_TOOLS.json"
    git -C mnt checkout --quiet .
    mount_restart
    assert_equal "$(git -C mnt status --porcelain checkpoints)" ''
    assert_equal "$(all_rows | sed 's/20//g')" "${before//20/}"
}
