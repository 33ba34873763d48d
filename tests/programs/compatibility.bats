# What docs/compatibility.md promises: stored data stays readable, and --json keeps its fields.

load common
load page

RELEASES=$BATS_TEST_DIRNAME/../releases
STATE=store.json.entryfs

# release_unpack DIRECTORY: puts what tests/releases/record wrote back in place, as store.json.
release_unpack() {
    require sqlite3 jq || return
    rm -rf store.json "$STATE"
    mkdir -m 700 "$STATE"
    install -m 644 "$1/store.json" store.json
    cp -r --no-preserve=mode "$1"/{backups,files} "$STATE"
    sqlite3 -bail "$STATE/state.db" <"$1/state.sql" >/dev/null
}

schema_of() {
    sqlite3 "$1.entryfs/state.db" 'PRAGMA user_version' 'SELECT sql FROM sqlite_master ORDER BY name'
}

titles() {
    jq -r .title "$@" | paste -sd '|'
}

assert_mount_is_whole() {
    local twin
    twin=$(grep -om1 'twin~[0-9a-f]*' "$release/state.sql")
    assert_equal "$(cd mnt/notes && printf '%s\n' * | sort | xargs)" \
        "README.md edited.json exact.json held.json new.json plain.json private.json queued.json $twin.json"
    assert_equal "$(titles mnt/notes/{plain,edited,queued,new,"$twin"}.json)" \
        "Grüße, plain|third version|not yet in the store|only in the queue|second"
    assert_equal "$(titles mnt/.trash/notes/*)" "Grüße, deleted|Grüße, dropped|Grüße, twin"
    assert_equal "$(titles mnt/.history/notes/edited/* | tr '|' '\n' | sort)" \
        $'Grüße, edited\nsecond version'
    assert_equal "$(titles mnt/.backups/first/notes/{deleted,edited}.json)" \
        "Grüße, deleted|Grüße, edited"
    assert_equal "$(TZ=UTC0 stat --format='%a %y' mnt/notes/private.json)" \
        "600 2001-02-03 04:05:06.789000000 +0000"
    assert_equal "$(sed -n 3p mnt/notes/exact.json)" $'\t"title": "saved with tabs",'
    assert_equal "$(grep -c '^[<=>]\{7\}' mnt/notes/held.json)" 3
    assert_equal "$(cat mnt/.rejected/*-plain.json)" "not JSON"
    assert_contains "$(cat mnt/.rejected/*-plain.why)" "notes/plain.json:1:2: "
    assert_equal "$(<mnt/notes/README.md)" "A side file."
    assert_equal "$(entryfs status mnt --json | jq -c '[.notice, .fault, .conflicts, [.held[].name]]')" \
        '[null,null,[],["held.json"]]'
}

@test "the state of every release opens whole, and its queue is committed" {
    local release
    for release in "$RELEASES"/schema-*; do
        release_unpack "$release"
        mount_store store.json mnt ro
        assert_mount_is_whole
        mount_stop
        cmp store.json "$release/store.json"

        mount_store store.json mnt
        entryfs sync mnt
        assert_mount_is_whole
        assert_equal "$(jq -r '.notes[] | select(.id == "queued", .id == "held").title' store.json)" \
            $'Grüße, held\nnot yet in the store'
        cp mnt/.trash/notes/deleted.json mnt/notes/
        mount_stop
        assert_equal "$(jq -r '.notes[].id' store.json | xargs)" \
            "plain deleted edited exact private held queued twin new"
    done
}

@test "a change of the schema needs a new version, a fixture and a migration" {
    require sqlite3
    sample_copy entryfs.json fresh.json
    entryfs backup fresh.json
    local fresh release
    fresh=$(schema_of fresh.json)
    [[ -d $RELEASES/schema-${fresh%%$'\n'*} ]]
    for release in "$RELEASES"/schema-*; do
        release_unpack "$release"
        entryfs sync store.json
        assert_equal "$(schema_of store.json)" "$fresh"
    done
}

@test "a newer schema is refused by name, and nothing is touched" {
    release_unpack "$RELEASES/schema-1"
    sqlite3 "$STATE/state.db" 'PRAGMA user_version = 1000'
    cp "$STATE/state.db" before.db
    local line
    for line in 'mount store.json mnt' 'mount store.json mnt -o ro' {sync,status,check,vacuum}' store.json'; do
        # shellcheck disable=SC2086
        run -1 entryfs $line 3>&-
        assert_contains "$output" "$STATE/state.db: its schema is version 1000, and this entryfs knows only"
        assert_contains "$output" "upgrade entryfs"
    done
    cmp store.json "$RELEASES/schema-1/store.json"
    cmp "$STATE/state.db" before.db
    [[ ! -e mnt ]]
}

# fields_documented COMMAND: each FIELD and FIELD.MEMBER in the command's table in scripting.md.
fields_documented() {
    page_section scripting.md "$1" | sed -n '/^| Field |/,/^$/p' | jq -Rr '
        select(startswith("| `")) | split(" | ") as [$fields, $value] | $fields | scan("\\w+") |
        ., "\(.).\($value | scan("`\\{(.*?)\\}`")[] | scan("\\w+"))"' | sort -u | grep .
}

# fields_printed FILE: likewise, in --json output. The keys of status's `collections` are data.
fields_printed() {
    jq -r 'def each: if type == "array" then .[] else . end;
        each | if has("queued") then .collections = null else . end | to_entries[] |
        .key, "\(.key).\(.value | each | objects | keys[])"' "$1" | sort -u
}

@test "the --json fields are exactly those that are promised" {
    release_unpack "$RELEASES/schema-1"
    # The owner gets in before a queued save, which makes a conflict, and breaks a rule.
    sed -i 's/Grüße, queued/the owner/; s/"title": "Grüße, plain", //' store.json
    mount_store store.json mnt
    echo '{"message":"m","tags":["t"]}' >mnt/checkpoints/c.json
    echo '{}' >mnt/notes/plain.sync-conflict-20260101-101500-ABCDEFG.json
    echo 'Tea.' >mnt/notes/prefs.md
    exec 5>>mnt/notes/edited.json 6>>store.json
    local command
    for command in status check search stats; do
        entryfs "$command" mnt --json >"$command.json" || [[ $command == check ]]
    done
    exec 5>&- 6>&-

    # Only a CHOFF store has tokens and anchors.
    entryfs stats "$SAMPLES_DIR/choff.json" --json >>stats.json
    for title in first second; do
        echo "{\"title\": \"$title\"}" >new-note.json
        entryfs import mnt new-note.json --json >import.json
        sed -i s/first/mine/ mnt/notes/new-note.json
    done
    printf '{"title": "gh%s_%036d"}' p 1 >mnt/notes/key.json
    entryfs scan mnt --json >scan.json || true
    mv mnt/checkpoints/{c,d}.json
    entryfs log mnt --json >log.json
    for command in log scan search stats import check status; do
        fields_documented "$command" >documented
        fields_printed "$command.json" | diff documented -
    done
}
