#!/usr/bin/env bats
# LangGraph's real saver for JavaScript runs a graph while its database is mounted.

load common
load transfer

# The packages go into langgraph/node_modules, which git ignores, once for each version of the lock
# file. The install script of better-sqlite3 would download from outside the registry, so its addon
# is compiled here, without optimising, against the headers of the installed Node.
setup_file() {
    command -v npm >/dev/null && command -v g++ >/dev/null || return 0
    cd "$BATS_TEST_DIRNAME/langgraph" || return
    cmp -s package-lock.json node_modules/installed.json && return
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline
    local addon=node_modules/better-sqlite3 prefix
    prefix=$(dirname "$(realpath "$(command -v node)")")/..
    mkdir -p "$addon/build/Release"
    gcc -c -fPIC -w -DSQLITE_THREADSAFE=2 -DSQLITE_ENABLE_COLUMN_METADATA \
        "$addon/deps/sqlite3/sqlite3.c" -o "$addon/build/sqlite3.o"
    g++ -std=c++20 -shared -fPIC -w -Wl,-Bsymbolic -DNODE_GYP_MODULE_NAME=better_sqlite3 \
        -I"$prefix/include/node" -I"$addon/deps/sqlite3" "$addon/src/better_sqlite3.cpp" \
        "$addon/build/sqlite3.o" -o "$addon/build/Release/better_sqlite3.node"
    cp package-lock.json node_modules/installed.json
}

setup() {
    common_setup
    require node npm g++ jq sqlite3
    OWNER_PID=
}

teardown() {
    if [[ $OWNER_PID ]]; then
        kill "$OWNER_PID"
        wait "$OWNER_PID" || true
    fi
    common_teardown
}

owner_start() {
    mkfifo requests answers
    env -i HOME="$HOME" "$(command -v node)" "$BATS_TEST_DIRNAME/langgraph/owner.mjs" c.db \
        <requests >answers 3>&- &
    OWNER_PID=$!
    exec {REQUESTS}>requests {ANSWERS}<answers
}

# owner REQUEST: prints the answer.
owner() {
    local answer
    echo "$*" >&"$REQUESTS"
    read -r -t 60 -u "$ANSWERS" answer && echo "$answer"
}

# newest THREAD: the file of its current state.
newest() {
    echo "mnt/checkpoints/$(sqlite3 c.db "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = '$1'").json"
}

@test "the saver sees an edit, and resumes every thread after compact" {
    owner_start
    assert_equal "$(owner say tides high water)" 'high water|1 since high water'
    mount_store c.db mnt
    local thread file
    for thread in tides boats ropes; do
        owner say "$thread" "about $thread" >/dev/null
    done
    file=$(newest tides)
    await grep -qs '3 since high water' "$file"
    sed -i 's/"high water"/"low water"/' "$file"
    efs sync mnt
    assert_equal "$(owner show tides)" 'low water|1 since high water|about tides|3 since high water'

    file=$(newest boats)
    jq '.checkpoint.channel_values.messages += [{role: "user", content: "plain", id: "p"}]' "$file" >edited
    cp edited "$file"
    prints 'Moved 9 checkpoints to .trash and kept 3.' compact mnt --keep-recent 1
    efs vacuum mnt
    assert_equal "$(sqlite3 c.db 'SELECT count(*) FROM checkpoints; SELECT count(*) FROM writes' | xargs)" '3 0'
    assert_contains "$(owner say tides again)" '|3 since high water|again|5 since low water'
    assert_equal "$(owner say boats again)" 'about boats|1 since about boats|plain|again|4 since about boats'
    assert_equal "$(owner say ropes again)" 'about ropes|1 since about ropes|again|3 since about ropes'
    assert_contains "$(efs show mnt "$(newest ropes)")" '3 since about ropes'
    assert_contains "$(efs check mnt)" 'ok (langgraph, 12 entries)'
}

@test "the saver and saves write at the same time, and neither loses anything" {
    owner_start
    owner say quiet hello >/dev/null
    mount_store c.db mnt
    local file turn
    file=$(newest quiet)
    for turn in {1..20}; do
        echo "say busy turn $turn" >&"$REQUESTS"
        jq ".metadata.turn = $turn" "$file" >edited
        cp edited "$file"
    done
    for turn in {1..20}; do
        read -r -t 60 -u "$ANSWERS"
    done
    efs sync mnt
    assert_contains "$(owner show busy)" 'turn 20|39 since turn 1'
    assert_equal "$(sqlite3 c.db "SELECT count(*), max(json_extract(metadata, '\$.turn')) FROM checkpoints")" '63|20'
    efs status mnt --json >status.json
    holds '[]' .conflicts status.json
    assert_equal "$(find mnt/checkpoints -type f | wc -l)" 63
}
