#!/usr/bin/env bats
# How a mount explains itself: .help, .rejected/latest.why, -o show_hidden=, and strays in status.
# shellcheck disable=SC2016,SC2034,SC2094

load common
load help

# stores_make: a store of every format, backend and shape, in stores/.
stores_make() {
    require sqlite3 jq
    mkdir -p stores/logs
    cp --no-preserve=mode "$SAMPLES_DIR"/*.json "$SAMPLES_DIR"/*.jsonl stores
    local file
    for file in "$SAMPLES_DIR"/*.sql; do
        sqlite3 -cmd 'PRAGMA synchronous = OFF' "stores/${file##*/}.db" <"$file"
    done
    cp -r --no-preserve=mode "$SAMPLES_DIR/histories" .
    echo '{"text": "one"}' >stores/logs/a.jsonl
    echo '{"users": {"ann": {"age": 3}, "bo": {"age": 4}}}' >stores/keyed.json
    echo '{"data": {"items": [{"id": 1}, {"id": 2}]}}' >stores/nested.json
}

# stores_mount: each of them, in mounts/.
stores_mount() {
    stores_make
    mkdir mounts
    local store
    for store in stores/*.{json,jsonl,db} histories/*/{projects,sessions,tmp}; do
        [[ ! -e $store ]] || mount_store "$store" "mounts/${store//\//-}"
    done
    mount_store stores/logs mounts/logs format=directory
}

entry_count() {
    entryfs status --json "$1" | jq -c '.collections | del(.archive) | map(. + '"$2"')'
}

@test "in every format, the examples are accepted, and the schemas agree with saves" {
    /usr/bin/python3 -c 'import jsonschema' || skip_without python3-jsonschema
    DAEMON_PATIENCE=500
    stores_mount
    local mount expected
    for mount in mounts/*; do
        echo "$mount"
        entryfs status --json "$mount" | jq -r .format >>formats
        expected=$(entry_count "$mount" 1)
        sed -n "/^cat > .*'EOF'$/,/^EOF$/p" "$mount/.help/README.md" >examples
        (cd "$mount" && bash -e "$SCRATCH/examples") || cat "$mount/.rejected/latest.why"
        timeout 60 entryfs sync "$mount"
        assert_equal "$(entry_count "$mount" 0)" "$expected"
        run entryfs check "$mount"
        [[ $output != *@(entryfs-example|0e7a3b1c|Example\ Quay.json)* ]]
    done
    assert_equal "$(sort -u formats)" "$(help_formats | sort)"
    /usr/bin/python3 "$BATS_TEST_DIRNAME/schema_check.py" \
        "$([[ ${ENTRYFS_TEST_LONG:-} ]] && echo 2000 || echo 40)" mounts/*
}

@test "the README's commands run as pasted, whatever the collections are called" {
    require jq
    jq -n '{"it'\''s `a` $(touch ran)": [{id: "a", title: "private"}], "-n\n```": [{id: "b"}],
        ("long" * 63): [{id: "c"}]}' >$'odd`\n# name.json'
    mount_store $'odd`\n# name.json' mnt
    sed -n '/^```sh$/,/^```$/{/^```/!p}' mnt/.help/README.md >commands
    (cd mnt && timeout 60 bash -e ../commands)
    assert_equal "$(entryfs status --json mnt | jq -c '[.collections[]]')" '[2,2,2]'
    [[ ! -e mnt/ran ]]
    run -1 grep -e private -e '^# name' mnt/.help/*
    assert_contains "$(cat mnt/.help/README.md)" '### `` it'\''s `a` $(touch ran)/ ``'
    assert_equal "$(jq -r .title mnt/.help/*.schema.json | sort)" "$(cd mnt && printf '%s\n' * | sort)"
}

@test "the README is true of this mount, and follows its store" {
    mount_sample lowdb.json sync,nomerge
    assert_contains "$(cat mnt/.help/README.md)" 'Unknown system error -74'
    assert_contains "$(cat mnt/.help/README.md)" 'returns once the store itself has it'
    assert_contains "$(cat mnt/.help/README.md)" 'Changes are not merged'
    run ! tee mnt/.help/README.md </dev/null
    jq '.boats = [{id: "gull"}]' store.json >next.json
    mv next.json store.json
    await test -e mnt/.help/boats.schema.json
    grep -qF '### `boats/`' mnt/.help/README.md
    mount_stop

    mkdir store.json.entryfs/files/.text
    mount_store store.json mnt ro,show_hidden
    assert_contains "$(cat mnt/.help/README.md)" 'This mount is **read-only**'
    run -1 grep -e '^cat >' -e 'Bad message' mnt/.help/README.md
    assert_equal "$(sed -n 's,^| `\(\.[a-z]*\)/` | [a-z`].*,\1,p' mnt/.help/README.md | sort)" \
        "$(find mnt -maxdepth 1 -name '.*' ! -name .text -printf '%f\n' | sort)"
}

@test "latest.why is the last reason at once, also beside an entry named latest" {
    mount_sample entryfs.json
    [[ ! -e mnt/.rejected/latest.why ]]
    local name
    for name in aaaaaa bbbbbb latest cccccc; do
        run ! bash -c 'echo "{\"title\": 5}" >"$1"' - "mnt/notes/$name.json"
        assert_equal "$(<mnt/.rejected/latest.why)" \
            "notes/$name.json:1:11: \"title\" is a number; make it a string"
    done
    printf '{"title": "cut' >mnt/notes/short.json
    assert_contains "$(<mnt/.rejected/latest.why)" 'notes/short.json:1:15: the text is cut off'
    assert_contains "$(cat mnt/.rejected/*-latest.why)" notes/latest.json
    assert_equal "$(cat mnt/.rejected/*.why | wc -l)" 5
}

listed() {
    find mnt -maxdepth 1 -name '.*' -printf '%f\n' | sort | xargs
}

@test "show_hidden= lists only the directories that it names" {
    mount_sample jotter.json
    assert_equal "$(listed)" ""
    local options
    for options in show_hidden=help,markdown noatime,show_hidden=.markdown,help,backups=3,nofail \
        'show_hidden="help,markdown",ro' show_hidden=help,ro,show_hidden=markdown; do
        mount_stop
        mount_store store.json mnt "$options"
        assert_equal "$(listed)" ".help .markdown"
        [[ -d mnt/.trash ]]
    done
    mount_stop
    local banner
    banner=$(grep '^  hidden ' "$DAEMON_LOG" | tail -n 1)
    [[ $banner == *.trash* && $banner != *.help* && $banner != *.markdown* ]]
    run -2 entryfs mount store.json mnt -o show_hidden=hlep
    assert_contains "$output" "'hlep' is no dot directory; -o show_hidden= takes backups, trash,"
    run -2 entryfs mount store.json mnt -o show_hidden=help,markdwon
    assert_contains "$output" "'markdwon' is neither an option nor a dot directory"
    run -2 entryfs mount store.json mnt -o show_hidden=
    run -2 entryfs mount store.json mnt -o show_hidden,help
}

@test "status names the side files that look meant for the store, and its advice works" {
    require jq
    mount_sample entryfs.json
    mkdir -p mnt/.git mnt/notes/{work,.obsidian} mnt/note
    local file
    for file in notes/{prefs.md,todo,work/a.json,b.yaml} note/c.json d.json \
        notes/{.prefs.md.swp,prefs.md~,renew.json.bak,'#a.md#',renew_BASE_12.json,README.md,a.png} \
        notes/{.obsidian/app.json,sedA1b2C3,a.sync-conflict-20260101-101500-ABCDEFG.json} \
        .git/a.json README.md; do
        echo '{"title": "Tea"}' >"mnt/$file"
    done
    assert_equal "$(entryfs status --json mnt | jq -r '.side_files[].path' | xargs)" \
        'd.json note/c.json notes/b.yaml notes/prefs.md notes/todo notes/work/a.json'
    assert_contains "$(entryfs status mnt)" "side file  notes/prefs.md is a side file, and not in \
the store; to make it an entry, move it to .markdown/notes/TITLE.md"
    mv mnt/notes/prefs.md mnt/.markdown/notes/
    mv mnt/notes/work/a.json mnt/notes/
    mount_stop
    assert_equal "$(jq '.notes | length' store.json)" 3
    assert_equal "$(entryfs status --json store.json | jq '.side_files | length')" 4
}
