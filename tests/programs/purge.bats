#!/usr/bin/env bats

load common
load transfer

SECRET='zq7X/é"Kw93vb'
# As it stands inside a JSON string.
SPELLINGS=('zq7X/é\"Kw93vb' 'zq7X\/\u00e9\"Kw93vb' 'zq7X\u002F\u00E9\u0022Kw93v\u0062'
    'zq7X\\/\\u00e9\\\"Kw93vb')

# Every spelling keeps these parts as they are, and a page boundary can split only one of them.
holders() {
    timeout 60 grep --recursive --files-with-matches --text --devices=skip -e zq7X -e Kw93v "$@"
}

# is_gone PATH...: no byte in or under these, nor any name, has a part of the secret.
is_gone() {
    assert_equal "$(holders "$@")$(find "$@" -name '*zq7X*')" ''
}

purge() {
    efs purge "$@" <<<"$SECRET"
}

# note_save ID TITLE, with a layout of its own, which state.db keeps.
note_save() {
    printf '{ "id":"%s", "title":"%s", "body":"", "tags":[], "createdAt":"%s" }' \
        "$1" "$2" 2026-10-01T08:00:00.000Z >"mnt/notes/${3:-$1}.json"
}

refusal_save() {
    if cat >mnt/notes/refused.json 2>/dev/null; then
        return 1
    fi
}

held_save() {
    printf '{\n<<<<<<< HEAD\n  "title": "%s"\n=======\n  "title": "b"\n>>>>>>> other\n}\n' "$2" |
        cat >"mnt/notes/$1.json"
}

store_mount() {
    mkdir data
    sample_copy "${1:-jotter.json}" data/store.json
    mount_store data/store.json mnt
}

# Puts the secret wherever entryfs keeps text.
secret_spread() {
    local i padding
    store_mount
    printf -v padding '%9000s' ''
    # Large enough to be packed, which leaves their plain texts in free pages.
    for i in {1..24}; do
        note_save pruned "$i ${SPELLINGS[i % 4]} $padding ${SPELLINGS[0]}"
    done
    note_save pruned clean
    for i in "${!SPELLINGS[@]}"; do
        note_save "live$i" "key ${SPELLINGS[i]}!"
    done
    note_save deleted "${SPELLINGS[1]}"
    efs backup mnt --name all
    rm mnt/notes/deleted.json
    refusal_save <<<"{\"title\": \"${SPELLINGS[2]}\",}"
    refusal_save <<<"{\"title\": $SECRET}"
    refusal_save <<<"{\"title\": \"\", \"${SPELLINGS[0]}\": 1, \"${SPELLINGS[0]}\": 2}"
    held_save 07b2d4aa "${SPELLINGS[3]}"
    held_save 07b2d4aa "${SPELLINGS[1]}"
    held_save live0 "${SPELLINGS[2]}"
    efs sync mnt
    head -c -20 data/store.json >data/store.json.entryfs/damaged-2026-10-01-080000.json
    cp data/store.json data/store.json.entryfs-new1234
    cp data/store.json data/store.json.entryfs/backups/.tmp
}

VIEWS=(mnt/notes mnt/.{backups,trash,history,rejected,text,by})

spread_is_purged() {
    is_gone data "${VIEWS[@]}"
    efs check data/store.json
    holds '["key [REDACTED]!"]' '[.notes[3:][].title] | unique' data/store.json
    holds '"[REDACTED]"' .title mnt/.trash/notes/deleted.json
    holds '"[REDACTED]"' .title mnt/.backups/all/notes/deleted.json
    assert_equal "$(grep -l REDACTED mnt/.history/notes/pruned/* | wc -l)" 24
    assert_equal "$(grep -l REDACTED mnt/.rejected/*.json | wc -l)" 4
    assert_contains "$(cat mnt/.history/notes/07b2d4aa/*)" $'HEAD\n  "title": "[REDACTED]"\n==='
    assert_contains "$(cat mnt/notes/07b2d4aa.json)" $'HEAD\n  "title": "[REDACTED]"\n==='
}

@test "purge leaves no byte of the secret on the disk or in a running mount" {
    secret_spread
    # This also fills the caches of the kernel and of the views.
    local view before
    for view in "${VIEWS[@]:0:6}"; do
        holders "$view" >/dev/null
    done
    # The log has it, unless the packer has just emptied that into the database.
    holders data/store.json.entryfs/state.db{-wal,} >/dev/null
    [[ $(ls mnt/.search/Kw93v) && $(find mnt/.by -name '*zq7X*') ]]
    before=$(stat -c '%n %y %a' data/store.json.entryfs/backups/*)

    run -0 purge mnt
    echo "$output" >said
    efs status mnt --json >>said
    is_gone said
    assert_contains "$output" 'Cleaned notes/live3.json'
    assert_contains "$output" 'Cleaned .trash/notes/deleted.json'
    spread_is_purged
    assert_equal "$(ls mnt/.search/Kw93v)" ''
    assert_equal "$(stat -c '%n %y %a' data/store.json.entryfs/backups/*)" "$before"
    mount_restart
    spread_is_purged
}

@test "after a crash, purge cleans the queue, the log and the temporary files too" {
    secret_spread
    # A writer holds the commits up.
    exec 7>>data/store.json
    note_save live3 "${SPELLINGS[0]}"
    note_save live4 "key ${SPELLINGS[1]}!"
    note_save live3 "key ${SPELLINGS[2]}!"
    holds 2 .queued <(efs status mnt --json)
    mount_kill
    exec 7>&-
    cp data/store.json data/store.json.entryfs-tmp0
    cp data/store.json data/store.json.entryfs-tmp1

    local before
    before=$(find data -type f -exec cksum {} +)
    run -0 purge data/store.json --dry-run
    assert_contains "$output" 'Would clean notes/live4.json'
    assert_equal "$(find data -type f -exec cksum {} +)" "$before"

    purge data/store.json
    is_gone data
    mount_start
    spread_is_purged
    [[ -f mnt/notes/live4.json ]]
}

@test "what only free pages hold goes too" {
    store_mount
    note_save a "$(printf '%9000s' '')${SPELLINGS[0]}$(printf '%30000s' '')"
    note_save a clean
    mount_stop
    require sqlite3
    sqlite3 data/store.json.entryfs/state.db 'PRAGMA secure_delete = OFF' 'DELETE FROM versions'
    rm data/store.json.entryfs/backups/*
    assert_equal "$(holders data)" data/store.json.entryfs/state.db
    assert_equal "$(purge data/store.json)" 'The secret is in no entry, version or snapshot.'
    is_gone data
}

@test "in every format only the secret changes, and the snapshot changes alike" {
    local sample name
    mkdir data
    for sample in "${SAMPLES[@]}"; do
        name=data/${sample%:*}
        sed -E 's/"(title|message|entityType|name|summary|content)": ?"/&[REDACTED]/g' \
            "$SAMPLES_DIR/${sample%:*}" >expected
        sed "s|\[REDACTED]|${SPELLINGS[1]//\\/\\\\}|g" expected >"$name"
        efs backup "$name" --name start
        assert_contains "$(purge "$name")" 'Replaced the secret'
        cmp "$name" "$name.entryfs/backups/start.json"
        efs check "$name"
        # These two refresh the fields that follow from the text.
        [[ $name == data/@(choff|forge).json ]] || cmp "$name" expected
        assert_equal "$(snapshot_count "$name")" 1
    done
    is_gone data
    [[ $(efs check data/forge.json) != *checksum* ]]
}

@test "a summary that was cut in the middle of the secret loses its half" {
    store_mount choff.json
    local entry=mnt/conversations/conv_1798196434207_4b9fcf66.json
    jq --arg secret "$SECRET" '.content = "x" * 94 + $secret + " [context:late]"' "$entry" >edited
    cp edited "$entry"
    assert_contains "$(jq -r .summary "$entry")" 'xzq7X/é...'
    purge mnt
    is_gone data mnt/conversations
    holds 105 '.choffDocument.contexts[0].position.start' "$entry"
}

@test "a secret in an id goes from the names, and the entries keep their places" {
    store_mount
    local encoded='zq7X%2Fé"Kw93vb'
    note_save "a${SPELLINGS[0]}" first "a$encoded"
    note_save "a${SPELLINGS[0]}" second "a$encoded"
    note_save "b${SPELLINGS[0]}" deleted "b$encoded"
    note_save last last
    rm "mnt/notes/b$encoded.json"
    run ! tee "mnt/notes/c$encoded.json" <<<'{"title": 1,}'
    purge mnt
    is_gone data "${VIEWS[@]}"
    mount_restart
    holds '"first"' .title mnt/.history/notes/'a[REDACTED]'/*
    cp 'mnt/.trash/notes/b[REDACTED].json' mnt/notes
    efs sync mnt
    holds '["a[REDACTED]","b[REDACTED]","last"]' '[.notes[2:][].id]' data/store.json
    is_gone data
}

@test "purge lists what it cannot clean, and leaves that alone" {
    store_mount choff.json
    local state=$SCRATCH/data/store.json.entryfs
    mkdir mnt/.git data/.git
    echo "${SPELLINGS[1]}" | tee mnt/conversations/.a.json.swp data/store.json.bak \
        data/conversations-backup-2026-10-01-080000.json "$state/state.db.damaged-2026-10-01-080000"
    echo compressed >"$state/state.db.replaced-2026-10-01-080000"
    run -1 purge mnt
    assert_contains "$output" "STILL IN $state/files/conversations/.a.json.swp: a side file"
    assert_contains "$output" "STILL IN $SCRATCH/data/store.json.bak: "
    assert_contains "$output" "STILL IN $SCRATCH/data/conversations-backup-2026-10-01-080000.json: "
    assert_contains "$output" "Not searched: $state/files/.git: git history"
    assert_contains "$output" "Not searched: $SCRATCH/data/.git: git history"
    assert_contains "$output" "Not searched: $state/state.db.damaged-2026-10-01-080000: "
    assert_contains "$output" "Not searched: $state/state.db.replaced-2026-10-01-080000: "
    assert_equal "$(holders data | wc -l)" 3
    cmp data/store.json "$SAMPLES_DIR/choff.json"
}

@test "purge changes nothing where that would break the store" {
    sample_copy forge.json store.json
    refuses 1 'shorter than 6 bytes' purge store.json <<<abc
    refuses 1 'shorter than 6 bytes' purge store.json </dev/null
    refuses 1 'longer than 64 KiB' purge store.json < <(yes)
    refuses 1 'would not be valid' purge store.json < <(jq -r '.checkpoints[0].id' store.json)
    refuses 1 'would not be valid' purge store.json <<<sequence_number
    refuses 1 "store's structure" purge store.json <<<checkpoints
    refuses 1 'spans several JSON values' purge store.json <<<'"trigger": "Manual"'
    cmp store.json "$SAMPLES_DIR/forge.json"
}

@test "a secret of several lines, saved on Windows, is found" {
    jq -n '[("\n", "\r\n") | {key: "<BEGIN\(.)zq7X\(.)END>"}]' >store.json
    printf '\xef\xbb\xbfBEGIN\r\nzq7X\r\nEND\r\n' | efs purge store.json
    holds '["<[REDACTED]>","<[REDACTED]>"]' 'map(.key)' store.json
    assert_contains "$(efs purge store.json <<<$'sk-first\nsk-second')" 'purge each by itself'
}
