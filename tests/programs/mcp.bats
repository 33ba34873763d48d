#!/usr/bin/env bats
# Two real releases of @modelcontextprotocol/server-memory share a store with a mount.

load common
load mcp

setup_file() {
    server_install
}

setup() {
    common_setup
    require node npm jq
}

teardown() {
    server_stop
    common_teardown
}

taking_turns() {
    mount_sample mcp-memory.jsonl
    server_start "$1"
    local gateway='mnt/entities/Harbour gateway.json' twins=(mnt/entities/twin*.json)

    sed -i 's/router/modem/' "$gateway"
    printf '\xef\xbb\xbf{\r\n\t"entityType": "person"\r\n}\r\n' >mnt/entities/Zoë.json
    echo '{"from": "Zoë", "to": "tcp/ip", "relationType": "likes"}' >mnt/relations/new.json
    rm mnt/entities/%2E..json
    server_sees '["Harbour gateway","tcp/ip","twin","twin","","Zoë"]' '[.entities[].name]'
    server_sees "[\"Runs on the café's modem\"]" '.entities[0].observations'
    server_sees '["speaks","likes"]' '[.relations[].relationType]'

    server_create a/b
    server_observe twin more
    call create_relations '{"relations":[{"from":"Zoë","to":"a/b","relationType":"owns"}]}'
    await mount_shows '"a/b"' .to 'mnt/relations/Zoë owns a%2Fb.json'
    mount_shows '"a/b"' .name mnt/entities/a%2Fb.json
    mount_shows '["first","more"]' .observations mnt/entities/twin.json
    assert_equal "$(echo mnt/entities/twin*.json)" "${twins[*]}"
    mount_shows '"likes"' .relationType mnt/relations/new.json

    # Within 2 s of a save, deleting what it added would look like a stale write.
    mount_restart
    call delete_entities '{"entityNames":["Harbour gateway","tcp/ip","twin","","Zoë","a/b"]}'
    await test ! -e "$gateway"
    [[ ! -s store.json ]]
    mount_restart
    cp 'mnt/.trash/entities/Harbour gateway.json' mnt/entities/
    server_sees "[\"Runs on the café's modem\"]" '[.entities[].observations[]]'
}

# Each round, either side adds an entity and extends one that it had.
both_writing() {
    local rounds=60 i writer
    [[ ${ENTRYFS_TEST_LONG:-0} == 0 ]] || rounds=200
    : >store.json
    mount_store store.json mnt format=mcp-memory
    server_start "$1"
    server_create theirs
    (
        seen=
        for ((i = 1; i <= rounds; i++)); do
            seen+=${seen:+,}\"$i\"
            echo '{"entityType": "t"}' >"mnt/entities/ours-$i.json"
            echo "{\"observations\": [$seen], \"entityType\": \"t\"}" >mnt/entities/ours.json
        done
        : >finished
    ) 3>&- &
    writer=$!
    for ((i = 1; i <= rounds; i++)); do
        server_create "theirs-$i"
        server_observe theirs "$i"
        # Keeps pace, so that the two overlap from start to end.
        [[ -e finished ]] || await test -e "mnt/entities/ours-$i.json"
    done
    wait "$writer"

    local names counted side
    names=$(jq -cn --argjson n "$rounds" '[("ours", "theirs") | ., "\(.)-\(range($n) + 1)"] | sort')
    counted=$(jq -cn --argjson n "$rounds" '[range($n) + 1 | tostring]')
    server_sees "$names" '[.entities[].name] | sort'
    assert_equal "$(jq -cs 'map(.name) | sort' mnt/entities/*.json)" "$names"
    for side in ours theirs; do
        server_sees "$counted" ".entities[] | select(.name == \"$side\").observations"
        mount_shows "$counted" .observations "mnt/entities/$side.json"
    done
    assert_equal "$(grep -c conflict "$DAEMON_LOG")" 0
}

@test "the server that renames and the mount see each other's changes" {
    taking_turns renaming
}

@test "the server that writes in place and the mount see each other's changes" {
    taking_turns in-place
}

@test "nothing is lost while the server that renames and the mount both write" {
    both_writing renaming
}

@test "nothing is lost while the server that writes in place and the mount both write" {
    both_writing in-place
}

# The write is made by hand from the server's own text, since its timing cannot be steered.
@test "a stale write undoes no save, although the server reorders and drops keys" {
    mount_sample mcp-memory.jsonl
    server_start renaming
    echo '{"observations": ["old"], "extra": 1, "entityType": "t"}' >mnt/entities/ours.json
    timeout 60 entryfs sync mnt
    cp store.json read.json
    server_create theirs
    cp store.json stale.json
    mount_stop
    cp read.json store.json
    mount_start
    sed -i s/old/new/ mnt/entities/ours.json
    mv stale.json store.json
    await test -e mnt/entities/theirs.json
    server_sees '["new"]' '.entities[] | select(.name == "ours").observations'
}

@test "renaming an entity carries its relations along, in one commit" {
    mount_sample mcp-memory.jsonl
    local commits
    commits=$(entryfs status --json mnt | jq .commits)
    timeout 30 mv mnt/entities/tcp%2Fip.json mnt/entities/TCP.json
    entryfs sync mnt
    assert_equal "$(jq -r 'select(.type == "relation").to' store.json)" TCP
    assert_equal "$(ls mnt/relations)" 'Harbour gateway speaks TCP.json'
    assert_equal "$(entryfs status --json mnt | jq .commits)" $((commits + 1))
    assert_equal "$(find mnt/.trash -type f)" ''
}

@test "the server sees what is edited on an entity's page, and the page what the server adds" {
    mount_sample mcp-memory.jsonl
    server_start renaming
    local pages=mnt/.markdown/entities

    printf '%s\n' '- Likes tea' '- runs [[Harbour gateway]]' >$pages/Zoë.md
    sed -i 's/^title: .*/title: Gateway/; s/router/modem/; /speaks/d' "$pages/Harbour gateway.md"
    server_sees "[\"Gateway\",[\"Runs on the café's modem\"]]" '.entities[0] | [.name, .observations]'
    server_sees '["Zoë",["Likes tea"]]' '.entities[-1] | [.name, .observations]'
    server_sees '[["Zoë","runs","Gateway"]]' '[.relations[] | [.from, .relationType, .to]]'

    server_observe Zoë 'Sails on Sundays'
    call create_relations '{"relations":[{"from":"tcp/ip","to":"Zoë","relationType":"bores"}]}'
    await grep -qxF -- '- [[tcp-ip|tcp/ip]] bores' $pages/Zoë.md
    grep -qx -- '- Sails on Sundays' $pages/Zoë.md
}
