#!/usr/bin/env bats

load common
load transfer

# Each of these damages the file $1.
cut_off() {
    truncate -s "$(($(stat -c %s "$1") * 3 / 5))" "$1"
}

stale_tail() {
    # A line end right after the store could as well be its own.
    tail -c 150 "$1" | sed -z 's/^\n//' >old-end
    cat old-end >>"$1"
}

nul_bytes() {
    dd if=/dev/zero of="$1" bs=1 seek=120 count=40 conv=notrunc status=none
}

broken_entry() {
    sed -i -E '0,/"(title|content|message|entityType|text)":/s//"\1"/' "$1"
}

emptied() {
    : >"$1"
}

gone() {
    rm "$1"
}

# notes_make: a mounted store of the notes a to e, with a snapshot called start.
notes_make() {
    jq -n '{version: 1, notes: [("a", "b", "c", "d", "e") | {id: ., title: ., body: "", tags: [],
        createdAt: "2026-10-01T08:00:00.000Z"}]}' >store.json
    mount_store store.json mnt
    efs backup mnt --name start
}

# notes_cut ID: cuts the store off inside that note.
notes_cut() {
    truncate -s "$(grep -bo "\"id\": \"$1\"" store.json | cut -d: -f1)" store.json
}

titles_are() {
    holds "\"$1\"" '[.notes[].title] | join(" ")' store.json
}

@test "every format comes back byte for byte from every kind of damage" {
    local sample name damage
    for sample in "${SAMPLES[@]}"; do
        name=${sample%:*}
        sample_copy "$name" "$name"
        efs backup "$name"
        for damage in cut_off stale_tail nul_bytes broken_entry emptied gone; do
            echo "$name, $damage"
            "$damage" "$name"
            assert_contains "$(efs recover "$name")" "Recovered ${sample#*:} entr"
            cmp "$name" "$SAMPLES_DIR/$name"
        done
    done
}

@test "mount repairs nothing, and names recover" {
    local damage
    sample_copy choff.json store.json
    efs backup store.json
    for damage in cut_off stale_tail nul_bytes broken_entry emptied; do
        sample_copy choff.json store.json
        "$damage" store.json
        cp store.json damaged
        refuses 1 "entryfs recover" mount store.json mnt
        cmp store.json damaged
    done
    gone store.json
    refuses 1 "entryfs recover" mount store.json mnt
    [[ ! -e store.json ]]
}

@test "recover says where each entry came from, and revives none that was deleted" {
    notes_make
    echo '{"title":"D"}' >mnt/notes/d.json
    rm mnt/notes/e.json
    echo '{"title":"f"}' >mnt/notes/f.json
    mount_stop
    rm store.json.entryfs/backups/2*.json
    notes_cut c
    chmod 640 store.json
    cp store.json damaged

    local before
    before=$(find store.json* -type f -exec cksum {} +)
    run -0 efs recover store.json --dry-run
    assert_contains "$output" 'Would recover 5 entries'
    assert_equal "$(find store.json* -type f -exec cksum {} +)" "$before"

    run -0 efs recover store.json
    assert_contains "$output" 'notes/b.json: from the damaged file
notes/c.json: from snapshot start
notes/d.json: from state.db
notes/e.json: left out, since it was deleted
notes/f.json: from state.db
Recovered 5 entries: 2 from the damaged file, 2 from state.db, 1 from snapshots.'
    titles_are 'a b c D f'
    cmp damaged "${lines[-1]#The damaged file is kept as }"
    assert_equal "$(stat -c %a store.json store.json.entryfs/damaged-*)" $'640\n600'
    mount_start
    assert_equal "$(ls mnt/.trash/notes)" e.json
}

@test "saves and removals that were queued behind the damage survive a crash" {
    notes_make
    notes_cut c
    await eval 'efs status mnt | grep -q "entryfs recover"'
    echo '{"title":"A"}' >mnt/notes/a.json
    echo '{"title":"f"}' >mnt/notes/f.json
    rm mnt/notes/{b,d}.json
    mount_kill
    run -0 efs recover store.json
    assert_contains "$output" 'notes/a.json: from the queue'
    titles_are 'A c e f'
    mount_start
    holds '[0,[]]' '[.queued, .conflicts]' <(efs status mnt --json)
    titles_are 'A c e f'
}

@test "beside a mount, its last good state fills the gaps and the mount goes on" {
    local damage
    notes_make
    for damage in cut_off gone; do
        jq ".notes[4].title = \"$damage\"" store.json >next
        mv next store.json
        efs sync mnt
        "$damage" store.json
        echo "{\"title\":\"$damage\"}" >mnt/notes/a.json
        efs recover mnt
        titles_are "$damage b c d $damage"
        holds '[0,[],null]' '[.queued, .conflicts, .fault]' <(efs status mnt --json)
    done
}

@test "what the owner wrote or deleted after the snapshot stands" {
    notes_make
    mount_stop
    jq 'del(.notes[1]) | .notes[0].title = "A"' store.json >next
    mv next store.json
    notes_cut e
    efs recover store.json
    titles_are 'A c d e'
}

@test "a shorter store written over a longer one does not get its old end back" {
    notes_make
    mount_stop
    jq 'del(.notes[2:])' store.json >shorter
    dd if=shorter of=store.json conv=notrunc status=none
    efs recover store.json
    cmp store.json shorter
}

@test "a damaged snapshot is passed over, and what is lost is named" {
    notes_make
    mount_stop
    jq '.notes += [.notes[0] | .id = "f" | .title = "f"] | .notes[4].title = "E"' store.json >next
    mv next store.json
    efs backup store.json --name later
    cut_off store.json.entryfs/backups/later.json
    notes_cut e
    run -0 efs recover store.json
    assert_contains "$output" 'notes/e.json: from snapshot start; a later version is lost'
    assert_contains "$output" 'notes/f.json: LOST'
    titles_are 'a b c d e'
}

@test "a store that entryfs never saw keeps its whole entries" {
    jq -n '[{id: 1}, {id: 2}, {id: 3}]' | head -c -8 >store.json
    efs recover store.json
    holds '[1,2]' 'map(.id)' store.json
    efs check store.json
    jq -n '[{id: 1}, {id: 2}, {id: 3}]' | head -c -8 >misnamed.jsonl
    efs recover misnamed.jsonl
    cmp misnamed.jsonl store.json
}

@test "recover leaves alone what is whole, hopeless or still being written" {
    sample_copy jotter.json store.json
    assert_contains "$(efs recover store.json)" 'The store is whole'
    iconv -f UTF-8 -t UTF-16 "$SAMPLES_DIR/jotter.json" >store.json
    refuses 1 'UTF-16' recover store.json
    echo 'not a store' >store.json
    refuses 1 'put back a copy' recover store.json
    assert_equal "$(cat store.json)" 'not a store'
    refuses 1 'no such file' recover missing.json
    exec 7>>store.json
    refuses 1 'open for writing' recover store.json
    exec 7>&-
    assert_equal "$(echo ./*.json*)" ./store.json
}

@test "a damaged or missing state.db stops neither mount nor recover" {
    notes_make
    mount_stop
    dd if=/dev/zero of=store.json.entryfs/state.db bs=4096 seek=1 count=4 conv=notrunc status=none
    notes_cut c
    run -0 efs recover store.json
    assert_contains "$output" 'state.db cannot be read'
    titles_are 'a b c d e'
    mount_start
    grep -q 'state.db was damaged and is set aside as' "$DAEMON_LOG"
    [[ -s $(echo store.json.entryfs/state.db.damaged-*[0-9]) ]]
    echo '{"title":"A"}' >mnt/notes/a.json
    mount_stop
    rm store.json.entryfs/state.db
    mount_start
    grep -q 'state.db was missing' "$DAEMON_LOG"
    holds '"A"' .title mnt/notes/a.json
}

@test "a store that was reset to another format is refused until it is recovered or accepted" {
    local reset
    notes_make
    echo '{"title": "late"}' >mnt/notes/f.json
    for reset in '{}' '[]' '[{"id": "x"}]'; do
        echo "$reset" >store.json
        refuses 1 'no longer has the format jotter' sync mnt
        efs recover mnt
        titles_are 'a b c d e late'

        mount_stop
        echo "$reset" >store.json
        refuses 1 "had the format jotter, and now reads as json" mount store.json mnt
        refuses 1 "run 'entryfs recover'" check store.json
        assert_contains "$(efs recover store.json)" 'Damage: the file no longer has the format'
        titles_are 'a b c d e late'
        mount_start
    done
    mount_stop
    echo '[{"id": "x"}]' >store.json
    mount_store store.json mnt format=json
    mount_stop
    efs check store.json
}

@test "a store that moves while it is mounted is named as moved, and keeps its saves" {
    mkdir old
    sample_copy jotter.json old/store.json
    mount_store old/store.json mnt
    mv old new
    echo '{"title": "late"}' >mnt/notes/late.json
    refuses 1 'old/store.json.entryfs: it has moved since it was mounted' status mnt
    refuses 1 'it is mounted already, under a former path' mount new/store.json other
    refuses 1 'it has moved since it was mounted' unmount mnt
    local result=0
    mount_signal 0 || result=$?
    assert_equal "$result" 1
    efs sync new/store.json
    holds '"late"' '.notes[-1].title' new/store.json
}

@test "a missing JSON Lines store asks for its format" {
    refuses 1 'add -o format=mcp-memory' mount memory.jsonl mnt
    mount_store memory.jsonl mnt format=mcp-memory
    assert_equal "$(ls mnt)" $'entities\nrelations'
}

@test "a store on one line is recovered from that line, whatever follows it" {
    local tail
    for tail in '"x"]}]}' "$(jq -c . "$SAMPLES_DIR/entryfs.json")"; do
        rm -rf one.json one.json.entryfs
        jq -c . "$SAMPLES_DIR/entryfs.json" >one.json
        entryfs backup one.json
        jq -c '.notes[0].title = "newer"' "$SAMPLES_DIR/entryfs.json" >one.json
        echo "$tail" >>one.json
        entryfs recover one.json
        assert_equal "$(jq -r '.notes[0].title' one.json)" newer
    done
}
