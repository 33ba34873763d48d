#!/usr/bin/env bats
# log, undo and restore --at, on real mounts and with real programs.

load common

CHAT=11eb93e3-b31e-4db5-958b-86778dcfc1bf

setup() {
    common_setup
    require jq
}

# notes_mount COUNT: items/n1.json and so on. The padding spares each save the wait for its commit.
notes_mount() {
    jq -n --argjson count "$1" '{padding: ("x" * 1100000),
        items: [range(1; $count + 1) | {id: "n\(.)", title: "tide \(.)", body: "calm"}]}' >store.json
    cp store.json first.json
    mount_store store.json mnt
}

# changes [TARGET]: "PROGRAM:COUNT" for each, the newest first.
changes() {
    entryfs log "${1:-mnt}" --json | jq -r 'map("\(.program):\(.entries | length)") | join(" ")'
}

edit() {
    local text
    text=$(jq "$1" "$2") && printf '%s\n' "$text" >"$2"
}

owner_edit() {
    jq "$1" store.json >next.json
    mv next.json store.json
}

has_lines() {
    (($(wc -l <"$2") >= $1))
}

now() {
    date -u +%FT%T.%NZ
}

@test "sed spoils 500 entries, and undo keeps the good edits made since" {
    notes_mount 500
    sed -i 's/tide/XXX/' mnt/items/*.json
    edit '.body = "windy"' mnt/items/n7.json
    edit '.title = "mine"' mnt/items/n8.json
    rm mnt/items/n9.json
    assert_equal "$(changes)" "rm:1 bash:2 sed:500"
    run -1 entryfs undo mnt 1 --dry-run
    assert_contains "$output" "Would undo change 1 by sed: 498 edited; 1 not taken back in full."
    grep -q XXX mnt/items/n1.json
    run -1 entryfs undo mnt 1
    assert_contains "$output" "KEPT    items/n8.json: a later edit changed the same text"
    assert_contains "$output" "skipped items/n9.json"
    jq '.items[6].body = "windy" | .items[7].title = "mine" | del(.items[8])' first.json | cmp - store.json
    assert_equal "$(jq -r .title mnt/items/n1.json)" "tide 1"
    entryfs undo mnt
    assert_equal "$(grep -c XXX store.json)" 498
    assert_equal "$(changes)" "undo:498 undo:498 rm:1 bash:2 sed:500"
}

@test "an outside write that is still being taken in is listed and undone whole" {
    notes_mount 2000
    owner_edit '.items[].body = "spoilt"'
    await grep -q spoilt mnt/items/n1.json
    assert_equal "$(changes)" owner:2000
    entryfs undo mnt
    cmp first.json store.json
}

@test "a loop, find and xargs are one change each, and two programs side by side are two" {
    require sponge perl
    notes_mount 4
    for file in mnt/items/*.json; do sed -i s/calm/one/ "$file"; done
    find mnt/items -name '*.json' -exec sed -i s/one/two/ {} \;
    find mnt/items -name '*.json' -exec sh -c 'sed -i s/two/three/ "$1"; true' - {} \;
    printf '%s\0' mnt/items/*.json | xargs -0 -n 2 -P 2 sed -i s/three/four/
    for file in mnt/items/*.json; do jq '.body = "five"' "$file" | sponge "$file"; done
    assert_equal "$(changes)" "sponge:4 sed:4 sed:4 sed:4 sed:4"
    for file in mnt/items/*.json; do
        jq '.body = "six"' "$file" >mnt/items/tmp.json
        mv mnt/items/tmp.json "$file"
    done
    assert_equal "$(entryfs log mnt --json | jq -c '[length, (.[0].edited | length), .[0].created]')" '[6,4,[]]'
    sed -i s/six/bad/ mnt/items/n[123].json
    sed -i s/six/good/ mnt/items/n4.json
    assert_contains "$(changes)" "sed:1 sed:3 "
    sed -i s/bad/one/ mnt/items/n1.json
    sed -i s/bad/other/ mnt/items/n2.json
    assert_contains "$(changes)" "sed:1 sed:1 sed:1 sed:3 "
    sed -i s/tide/ebb/ mnt/items/n[12].json &
    perl -pi -e s/tide/flow/ mnt/items/n[34].json
    wait $!
    assert_equal "$(changes | cut -d' ' -f1,2 | tr ' ' '\n' | sort | xargs)" "perl:2 sed:2"
}

@test "what vim, rsync and git do to replace files counts as edits" {
    require vim rsync git
    notes_mount 3
    vim -u NONE -i NONE -es -c 'set backupcopy=no writebackup backupskip=' -c '%s/calm/vim/' -c wq mnt/items/n1.json
    cp -r mnt/items copy
    sed -i s/tide/synced/ copy/*
    git -C mnt init -q
    git -C mnt add items
    rsync -r copy/ mnt/items/
    git -C mnt checkout -q -- items
    assert_equal "$(entryfs log mnt --json | jq -c 'map([.program[:3], (.edited | length), (.entries | length)])')" \
        '[["git",3,3],["rsy",3,3],["vim",1,1]]'
}

@test "creations, deletions and renames are taken back, to the same bytes" {
    notes_mount 4
    rm mnt/items/n2.json
    mv mnt/items/n3.json mnt/items/moved.json
    echo '{"title": "new"}' >mnt/items/fresh.json
    assert_equal "$(entryfs log mnt n3 --json | jq -c 'map(.renamed)')" \
        '[[{"from":"items/n3.json","to":"items/moved.json"}]]'
    edit '.body = "later"' mnt/items/moved.json
    for change in 2 1 3; do entryfs undo mnt $change; done
    assert_equal "$(cd mnt/items && echo ./*)" "./n1.json ./n2.json ./n3.json ./n4.json"
    jq '.items[2].body = "later"' first.json | cmp - store.json
    entryfs undo mnt 4
    cmp first.json store.json
    cat mnt/.trash/items/fresh.json
}

@test "two entries that traded names get them back, and a name that is taken is not overwritten" {
    require perl
    notes_mount 3
    (cd mnt/items && perl -e 'rename "n1.json", "t.json"; rename "n2.json", "n1.json"; rename "t.json", "n2.json"')
    entryfs undo mnt
    assert_equal "$(jq -r .title mnt/items/n[12].json | xargs)" "tide 1 tide 2"
    mv mnt/items/n3.json mnt/items/away.json
    echo '{"title": "squatter"}' >mnt/items/n3.json
    run -1 entryfs undo mnt 3
    assert_contains "$output" "another entry has its old name now"
    assert_equal "$(jq -r .title mnt/items/{n3,away}.json | xargs)" "squatter tide 3"
}

@test "an undo leaves alone another entry that has taken the name, but not one back from the trash" {
    notes_mount 2
    sed -i s/calm/windy/ mnt/items/*.json
    rm mnt/items/*.json
    echo '{"title": "another", "body": "windy"}' >mnt/items/n1.json
    cp mnt/.trash/items/n2.json mnt/items/
    edit '.title = "later"' mnt/items/n2.json
    run -1 entryfs undo mnt 1
    assert_contains "$output" "KEPT    items/n1.json: it has been deleted and made anew"
    assert_equal "$(jq -r '.title, .body' mnt/items/*.json | xargs)" "another windy later calm"
}

@test "a new entry that was moved onto another comes back" {
    notes_mount 1
    echo '{"title": "new"}' >mnt/items/new.json
    mv mnt/items/new.json mnt/items/n1.json
    entryfs undo mnt
    assert_equal "$(jq -r .id,.title mnt/items/{n1,new}.json | xargs)" "n1 tide 1 new new"
}

@test "of repeated lines, the one that the owner added, changed or removed is the one put back" {
    printf '{"t":"%s"}\n' a x b x c x x d >first
    cp first store.jsonl
    mount_store store.jsonl mnt
    for script in 2d 4d 6d '2d;6d' '1,2d' '4s/x/y/' '1i{"t":"x"}' '3i{"t":"d"}' '2d;4s/x/y/;8i{"t":"b"}'; do
        sed -i -e "$script" store.jsonl
        entryfs undo mnt
        cmp first store.jsonl
    done
}

@test "what recover changes is put down to it, and the owner's next write is not" {
    notes_mount 2
    entryfs backup mnt
    mount_stop
    owner_edit '.items[0].body = "unseen"'
    truncate -s -20 store.json
    entryfs recover store.json
    mount_start
    owner_edit '.items[1].body = "seen"'
    assert_equal "$(changes)" "owner:1 recover:1"
}

@test "an entity's rename is undone with its relations, and one that is left dangling is named" {
    mount_sample mcp-memory.jsonl
    mv mnt/entities/Harbour*gateway.json mnt/entities/Pier.json
    entryfs undo mnt
    cmp "$SAMPLES_DIR/mcp-memory.jsonl" store.json
    entryfs undo mnt
    echo '{"from": "Pier", "to": "tcp/ip", "relationType": "likes"}' >mnt/relations/new.json
    run -1 entryfs undo mnt 3
    assert_contains "$output" "entities/Pier.json: the name goes, but relations/Pier"
}

@test "the log survives a kill with the queue, and works unmounted" {
    notes_mount 3
    echo $$ >store.json.lock
    sed -i s/tide/XXX/ mnt/items/*.json
    mount_kill
    rm store.json.lock
    assert_equal "$(changes store.json)" sed:3
    mount_start
    mount_stop
    entryfs undo store.json
    cmp first.json store.json
    owner_edit '.items[0].body = "unseen"'
    assert_contains "$(entryfs log store.json | head -1)" "owner, while entryfs was not running: 1 edited"
    entryfs undo store.json 3
    cmp first.json store.json
    run -1 entryfs undo store.json 99
    assert_contains "$output" "there is no change 99"
    run -2 entryfs undo store.json last
}

@test "restore --at gives the store of a moment, or says why not" {
    notes_mount 3
    edit '.body = "good"' mnt/items/n1.json
    entryfs sync mnt
    cp store.json good.json
    good=$(entryfs log mnt --json | jq -r '.[0].time')
    sleep 0.01
    mv mnt/items/n1.json mnt/items/moved.json
    rm mnt/items/n2.json
    entryfs sync mnt
    owner_edit '.items += [{id: "added"}]'
    entryfs restore mnt --at "$good"
    cmp good.json store.json
    assert_equal "$(changes | cut -d' ' -f1-2)" "restore:3 owner:1"
    assert_equal "$(entryfs log mnt --since "$(now)" --json)" "[]"
    run -1 entryfs restore mnt --at '2 hours ago'
    assert_contains "$output" "the log only begins at"
    assert_contains "$output" "the nearest snapshot is"
    run -1 entryfs restore mnt --at 2999-01-01
    run -2 entryfs restore mnt --at soon
    mount_stop
    unknown=$(now)
    owner_edit '.items[2].body = "unseen" | .setting = 1'
    run -1 entryfs restore store.json --at "$unknown"
    assert_contains "$output" "entryfs was not running from"
    run -0 entryfs restore store.json --at "$good"
    assert_contains "$output" "the fields outside the entries have changed"
    assert_equal "$(jq -c .items store.json)" "$(jq -c .items good.json)"
    entryfs vacuum store.json
    assert_equal "$(changes store.json)" ""
    run -1 entryfs restore store.json --at "$good"
    assert_contains "$output" "a vacuum at"
}

@test "neither undo nor restore brings back purged text" {
    notes_mount 2
    edit '.body = "sk-4f9a1c2e77"' mnt/items/n1.json
    echo '{}' >mnt/items/sk-4f9a1c2e77.json
    leaked=$(now)
    sed -i 's/"body": .*/"body": "clean"/' mnt/items/n[12].json
    echo sk-4f9a1c2e77 | entryfs purge mnt
    run -1 entryfs undo mnt
    assert_contains "$output" "is a purge"
    run -1 entryfs undo mnt 2
    assert_equal "$(jq -r .body mnt/items/n[12].json | xargs)" "clean calm"
    run -1 entryfs restore mnt --at "$leaked"
    assert_contains "$output" "a purge at"
    run -1 grep -r --devices=skip sk-4f9a store.json store.json.entryfs
}

@test "a program's name stays text, and a command is named" {
    mount_sample entryfs.json
    name=$'\e[31m"\xff\n'
    cp "$(command -v tee)" "$name"
    echo '{"title": "odd"}' | "./$name" mnt/notes/odd.json
    entryfs import mnt "$SAMPLES_DIR/forge.json"
    assert_equal "$(entryfs log mnt --json | jq -ac 'map([.program, .source])')" \
        '[["import","command"],["\u001b[31m\"\ufffd\n","program"]]'
    [[ $(entryfs log mnt) != *$'\e'* ]]
    entryfs undo mnt
    entryfs undo mnt 1
    assert_equal "$(jq -c '[.conversations, .checkpoints, .notes]' store.json)" \
        "$(jq -c '[.conversations, .checkpoints, .notes]' "$SAMPLES_DIR/entryfs.json")"
}

@test "follow gives each new entry once, and ends on a signal, a closed pipe or the unmount" {
    echo '{"id": "first"}' >store.jsonl
    mount_store store.jsonl mnt
    timeout 60 entryfs log mnt --follow --json --since 1h >all 3>&- &
    all=$!
    entryfs log mnt --follow --json --since 1h >stopped 3>&- &
    stopped=$!
    for number in {1..30}; do echo "{\"id\": \"c$number\"}" >>store.jsonl; done
    timeout 60 entryfs log mnt --follow --since 1h | head -1
    ((PIPESTATUS[0] == 0))
    await has_lines 1 stopped
    kill $stopped
    wait $stopped
    await has_lines 1 all
    echo '{"id": "last"}' >>store.jsonl
    mount_stop
    wait $all
    assert_equal "$(jq -r '.created[]' all | xargs)" "$(echo entries/c{1..30}.json entries/last.json)"

    timeout 60 entryfs log store.jsonl --follow --json --since 1h >unmounted 3>&- &
    await has_lines 1 unmounted
    echo '{"id": "alone"}' >>store.jsonl
    await grep -q '"change":null.*alone' unmounted
    kill $!
}

@test "in a database, the owner's delete and a bad edit are undone" {
    require sqlite3
    sqlite3 c.db <"$SAMPLES_DIR/langgraph-python.sql"
    rows() { sqlite3 -cmd '.timeout 20000' c.db .dump | sort; }
    rows >first
    mount_store c.db mnt
    cp -r mnt/checkpoints entries
    start=$(now)
    sed -i 's/"source": "loop"/"source": "spoilt"/' mnt/checkpoints/*.json
    entryfs undo mnt
    rows | cmp - first
    sqlite3 -cmd '.timeout 20000' c.db 'DELETE FROM checkpoints; DELETE FROM writes'
    assert_contains "$(changes)" owner:
    entryfs restore mnt --at "$start"
    assert_equal "$(rows | wc -l)" "$(wc -l <first)"
    mount_restart
    diff -r entries mnt/checkpoints
}

@test "in an agent's history, an undo keeps what the agent has added, and a restore goes before it" {
    cp -r --no-preserve=mode "$SAMPLES_DIR/histories/claude-code/projects" .
    file=projects/-home-dev-tides/$CHAT.jsonl
    line='{"type":"summary","summary":"added later"}'
    cp $file first
    mount_store projects mnt
    start=$(now)
    edit '(.records[] | select(.gitBranch).gitBranch) = "spoilt"' mnt/conversations/$CHAT.json
    entryfs sync mnt
    echo "$line" >>$file
    assert_equal "$(changes)" "owner:1 bash:1"
    entryfs undo mnt 1
    { cat first && echo "$line"; } | cmp - $file
    echo "$line" >>$file
    entryfs restore mnt --at "$start"
    cmp first $file
    rm $file
    assert_equal "$(entryfs log mnt --json | jq -r '.[0].renamed[].to')" archive/$CHAT.json
    entryfs undo mnt
    cmp first $file
    [[ ! -e mnt/archive/$CHAT.json ]]
}

@test "in an agent's history, a new title or project is one change, with all that it entails" {
    cp -r --no-preserve=mode "$SAMPLES_DIR/histories/claude-code/projects" .
    mount_store projects mnt
    shown() { jq -c '[.title, .project, .path]' mnt/conversations/*.json; }
    first=$(shown)
    start=$(now)
    for filter in '.title = "Another"' '.project = "/srv/other"'; do
        edit "$filter" mnt/conversations/$CHAT.json
        entryfs sync mnt
        [[ $(changes) == bash:1* ]]
        entryfs undo mnt
        assert_equal "$(shown)" "$first"
        edit "$filter" mnt/conversations/$CHAT.json
        entryfs sync mnt
        entryfs restore mnt --at "$start"
        assert_equal "$(shown)" "$first"
    done
    [[ $(changes) != *owner* ]]
}
