#!/usr/bin/env bats
# The owner's writes meet saves on the same entry, and `entryfs resolve` settles what is left.

load common

setup_file() {
    command -v npm >/dev/null || return 0
    cd "$BATS_TEST_DIRNAME/lowdb" || return
    cmp -s package-lock.json node_modules/installed.json && return
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline
    cp package-lock.json node_modules/installed.json
}

FIRST='{"posts":[{"id":"a","title":"one","views":0,"tags":[]},{"id":"b","title":"two","views":0,"tags":[]}]}'
# Longer than the time for which an owner is taken to race with a commit.
PAST_THE_RACE=2.1

setup() {
    common_setup
    require jq sponge
    OWNER_PID=
    jq . <<<"$FIRST" >store.json
}

teardown() {
    if [[ $OWNER_PID ]]; then
        kill "$OWNER_PID"
        wait "$OWNER_PID" || true
    fi
    common_teardown
}

# edit ID FILTER: saves through the mount, and waits for the commit.
edit() {
    jq "$2" "mnt/posts/$1.json" >mnt/posts/.new
    mv mnt/posts/.new "mnt/posts/$1.json"
    entryfs sync mnt
}

# blind_write FILTER: an owner writes what it had at first, changed, without reading the store.
blind_write() {
    jq "$1" <<<"$FIRST" >owner.tmp
    mv owner.tmp store.json
    [[ -z ${MOUNT_PID[$(mount_key)]} ]] || entryfs sync mnt
}

# reading_write FILTER: an owner reads the store, changes it and writes it.
reading_write() {
    jq "$1" store.json >owner.tmp
    mv owner.tmp store.json
    entryfs sync mnt
}

stored() {
    jq -c "$1" store.json
}

conflicts() {
    entryfs status "${1:-mnt}" --json | jq -r '[.conflicts[].name] | join(" ")'
}

lowdb_start() {
    require node npm || return
    mkfifo requests answers
    env -i HOME="$HOME" "$(command -v node)" "$BATS_TEST_DIRNAME/lowdb/owner.mjs" store.json \
        <requests >answers 3>&- &
    OWNER_PID=$!
    exec {REQUESTS}>requests {ANSWERS}<answers
    read -r -t 60 -u "$ANSWERS"
}

@test "lowdb, loaded once, writes 100 times while other fields are edited" {
    mount_store store.json mnt
    lowdb_start
    local round
    for round in {1..100}; do
        echo "$round" >&"$REQUESTS"
        if ((round % 4 == 0)); then
            jq ".title = \"edit $round\"" mnt/posts/a.json | sponge mnt/posts/a.json
            jq ".tags += [\"mine-$round\"]" mnt/posts/b.json | sponge mnt/posts/b.json
        fi
        ((round != 10)) || echo '{"title":"three"}' >mnt/posts/c.json
        ((round != 50)) || sleep "$PAST_THE_RACE"
        read -r -t 60 -u "$ANSWERS"
    done
    entryfs sync mnt
    assert_equal "$(stored '.posts[0] | [.title, .views]')" '["edit 100",100]'
    assert_equal "$(stored '.posts[1].tags | map(select(startswith("owner")))')" \
        "$(jq -nc '[range(1; 101) | "owner-\(.)"]')"
    assert_equal "$(stored '.posts[1].tags | map(select(startswith("mine")))')" \
        "$(jq -nc '[range(4; 101; 4) | "mine-\(.)"]')"
    assert_equal "$(stored '[.posts[].id]')" '["a","b","c"]'
    assert_equal "$(conflicts)" ""
}

@test "an owner that has not read the store undoes nothing, however late it writes" {
    mount_store store.json mnt
    local round
    # More saves than the history is sure to keep.
    for round in {1..25}; do
        edit a ".title = \"edit $round\""
    done
    echo '{"title":"three"}' >mnt/posts/c.json
    rm mnt/posts/b.json
    entryfs sync mnt
    sleep "$PAST_THE_RACE"
    blind_write '.posts[0].views = 1'
    assert_equal "$(jq -c '[.title, .views]' mnt/posts/a.json)" '["edit 25",1]'
    assert_equal "$(cd mnt/posts && echo *)" "a.json c.json"

    # It has now shown that it does not read, so another program's read changes nothing.
    grep -q three store.json
    sleep "$PAST_THE_RACE"
    blind_write '.posts[0].views = 2'
    assert_equal "$(stored '.posts | map([.id, .title, .views])')" \
        '[["a","edit 25",2],["c","three",null]]'
    assert_equal "$(conflicts)" ""
}

@test "an owner that has read a save may change it, or undo it" {
    mount_store store.json mnt
    edit a '.title = "mine"'
    reading_write '.posts[0].title = "theirs"'
    edit b '.tags = ["mine"]'
    reading_write '.posts[1].tags = []'
    assert_equal "$(stored '[.posts[0].title, .posts[1].tags]')" '["theirs",[]]'
    assert_equal "$(conflicts)" ""
}

@test "a new note that the owner deletes stays deleted, in whatever layout it writes" {
    jq '.settings = {size: 1}' <<<"$FIRST" >store.json
    mount_store store.json mnt
    echo '{"title":"new"}' >mnt/posts/new.json
    jq --indent 7 'del(.posts[] | select(.title == "new"))' store.json >owner.tmp
    mv owner.tmp store.json
    entryfs sync mnt
    [[ ! -e mnt/posts/new.json ]]
    assert_equal "$(stored '[.posts[] | select(.title == "new")]')" '[]'
}

# respelling_write FILTER: the owner reads the store, sorts all keys, and writes 1.0 as 1.
respelling_write() {
    jq --sort-keys "$1" store.json | sed 's/: 1\.0/: 1/' >owner.tmp
    mv owner.tmp store.json
    entryfs sync mnt
}

@test "the order of keys and the spelling of numbers are no change of the owner's own" {
    echo '{"size":1.0,"posts":[{"title":"one","id":"a","weight":1.0},{"title":"two","id":"b"}]}' >first
    cp first store.json
    mount_store store.json mnt
    echo '{"title":"new"}' >mnt/posts/new.json
    respelling_write 'del(.posts[] | select(.title == "new"))'
    assert_equal "$(stored '[.posts[].title]')" '["one","two"]'

    mount_stop
    rm -r store.json.entryfs
    cp first store.json
    mount_start
    edit b '.title = "mine"'
    respelling_write '.posts[1].title = "two"'
    assert_equal "$(stored '[.posts[].title]')" '["one","two"]'
    assert_equal "$(conflicts)" ""
}

@test "nor are the keys that the memory server drops from what it has read" {
    echo '{"type":"entity","name":"a","entityType":"t","observations":[],"extra":1}' >store.json
    mount_store store.json mnt
    echo '{"entityType":"t"}' >mnt/entities/new.json
    jq -c 'select(.name != "new") | del(.extra)' store.json >owner.tmp
    mv owner.tmp store.json
    entryfs sync mnt
    assert_equal "$(ls mnt/entities)" a.json
}

@test "a save that is undone after some read is a conflict, and --ours brings it back" {
    mount_store store.json mnt
    edit a '.title = "mine"'
    grep -q mine store.json
    sleep "$PAST_THE_RACE"
    blind_write '.posts[0].views = 1'
    assert_equal "$(conflicts)" a.json
    assert_equal "$(jq -r .title "mnt/$(entryfs status mnt --json | jq -r '.conflicts[0].other')")" mine

    assert_equal "$(entryfs resolve mnt a --ours)" "Resolved posts/a.json: it now has ours."
    assert_equal "$(jq -c '[.title, .views]' mnt/posts/a.json)" '["mine",1]'
    assert_equal "$(stored '.posts[0] | [.title, .views]')" '["mine",1]'
    assert_equal "$(conflicts)" ""
}

@test "a save that is undone while nothing is mounted is a conflict" {
    mount_store store.json mnt
    edit a '.title = "mine"'
    rm mnt/posts/b.json
    mount_stop
    blind_write '.posts[0].views = 1'
    mount_start
    assert_equal "$(conflicts | tr ' ' '\n' | sort | xargs)" "a.json b.json"
    mount_stop

    entryfs resolve store.json posts/a.json --ours
    entryfs resolve store.json posts/b --ours
    assert_equal "$(stored '.posts | map([.title, .views])')" '[["mine",1]]'
    assert_equal "$(conflicts store.json)" ""
}

@test "--theirs takes only what both changed, and --ours changes nothing" {
    mount_store store.json mnt
    edit a '.title = "mine" | .tags = ["mine"]'
    edit b '.title = "mine"'
    blind_write '.posts[].title = "theirs" | .posts[0].views = 1'
    assert_equal "$(jq -c '[.title, .views, .tags]' mnt/posts/a.json)" '["mine",1,["mine"]]'
    assert_equal "$(conflicts)" "a.json b.json"
    edit a '.later = true'

    entryfs resolve mnt mnt/posts/a.json --theirs
    assert_equal "$(jq -c '[.title, .views, .tags, .later]' mnt/posts/a.json)" \
        '["theirs",1,["mine"],true]'
    assert_equal "$(entryfs resolve mnt b.json --ours)" "Resolved posts/b.json: it keeps ours."
    assert_equal "$(stored '[.posts[].title]')" '["theirs","mine"]'
    assert_equal "$(conflicts)" ""
    assert_contains "$(jq -r .title mnt/.history/posts/b/*)" theirs
}

@test "--theirs carries out a delete that lost to a save" {
    mount_store store.json mnt
    edit b '.title = "mine"'
    blind_write 'del(.posts[1])'
    assert_equal "$(conflicts)" b.json
    entryfs resolve mnt b --theirs
    [[ ! -e mnt/posts/b.json ]]
    assert_equal "$(jq -r .title mnt/.trash/posts/b.json)" mine
    assert_equal "$(conflicts)" ""
}

@test "resolve says what it lacks" {
    mount_store store.json mnt
    run entryfs resolve mnt a --ours
    assert_equal "$status" 1
    assert_contains "$output" "no entry called a is in conflict"
    run entryfs resolve mnt a
    assert_equal "$status" 2
    run entryfs resolve mnt a --ours --theirs
    assert_equal "$status" 2
}

@test "under -o nomerge a late write of the owner's stands whole" {
    mount_store store.json mnt nomerge
    edit a '.title = "mine"'
    sleep "$PAST_THE_RACE"
    blind_write '.posts[0].views = 1'
    assert_equal "$(stored '.posts[0] | [.title, .views]')" '["one",1]'
    assert_equal "$(jq -r .title mnt/.history/posts/a/* | xargs)" "one mine"
}

@test "an owner that does not read is still merged after a vacuum, which leaves no old text" {
    FIRST=$(jq -c '.posts[0].title = "to-be-forgotten"' <<<"$FIRST")
    jq . <<<"$FIRST" >store.json
    mount_store store.json mnt
    edit a '.title = "mine"'
    entryfs vacuum mnt
    run grep -r --exclude-dir=backups to-be-forgotten store.json.entryfs
    assert_equal "$status" 1
    for views in 1 2; do
        blind_write ".posts[0].views = $views"
        assert_equal "$(jq -c '[.title, .views]' mnt/posts/a.json)" "[\"mine\",$views]"
        entryfs vacuum mnt
    done
}
