#!/usr/bin/env bats
# -o numbered: the order of entries without ids survives rsync and git.

load common
load transfer

lines() {
    printf '{"n":%s}\n' "$@"
}

owner_writes() {
    lines "$@" >next && mv next store.jsonl
}

listing_is() {
    [[ $(cat mnt/entries/* | jq .n | xargs) == "$1" ]]
}

# order_is DIRECTORY STORE ORDER: in the store file, and by the names.
order_is() {
    entryfs sync "$1"
    assert_equal "$(jq '.. | .n? // empty' "$2" | xargs)" "$3"
    assert_equal "$(cat "$1"/entries/* | jq .n | xargs)" "$3"
}

file_of() {
    grep -l "\"n\": *$1\$" mnt/entries/*
}

five_mount() {
    lines 1 2 3 4 5 >store.jsonl
    mount_store store.jsonl mnt numbered
}

@test "names stay when the owner or the mount adds and removes, and over a remount" {
    five_mount
    local names=(mnt/entries/*) name
    assert_contains "${names[1]}" /00000020-
    sed -i 's/3/33/' "${names[2]}"
    order_is mnt store.jsonl '1 2 33 4 5'
    mount_stop
    owner_writes 0 1 15 33 4 4 5
    mount_store store.jsonl mnt
    lines 6 >>store.jsonl
    await listing_is '0 1 15 33 4 4 5 6'
    owner_writes 0 1 12 15 33 4 4 5 6
    await listing_is '0 1 12 15 33 4 4 5 6'
    for name in "${names[0]}" "${names[@]:2}"; do
        [[ -e $name ]]
    done
    names=(mnt/entries/*)
    mount_restart
    assert_equal "$(echo mnt/entries/*)" "${names[*]}"
    assert_equal "$(entryfs status mnt --json | jq '.conflicts | length')" 0
}

@test "a name decides where a file lands, also after a crash" {
    five_mount
    exec 5<>store.jsonl
    lines 25 >mnt/entries/00000025.json
    lines 9 >mnt/entries/note.json
    mv mnt/entries/00000050-* mnt/entries/00000001.json
    mount_kill
    exec 5>&-
    mount_start
    order_is mnt store.jsonl '5 1 2 25 3 4 9'
    lines 10 >>store.jsonl
    await listing_is '5 1 2 25 3 4 9 10'
    rm mnt/entries/00000020-*
    order_is mnt store.jsonl '5 1 25 3 4 9 10'
    cp mnt/.trash/entries/00000020-* mnt/entries/
    order_is mnt store.jsonl '5 1 2 25 3 4 9 10'
}

@test "rsync keeps the order" {
    require rsync
    five_mount
    echo '[]' >other.json
    mount_store other.json two numbered
    rsync -a --delete mnt/entries/ two/entries/
    order_is two other.json '1 2 3 4 5'
    owner_writes 7 1 2 8 3 5
    await listing_is '7 1 2 8 3 5'
    rsync -a --delete mnt/entries/ two/entries/
    order_is two other.json '7 1 2 8 3 5'
    mount_restart two
    assert_equal "$(rsync -ai --delete mnt/entries/ two/entries/ | grep json)" ''
}

@test "git keeps the order, when both sides append" {
    require git
    five_mount
    : >other.jsonl
    mount_store other.jsonl two numbered,format=jsonl
    git init -q --bare -b main hub.git
    entryfs git-setup mnt "$PWD/hub.git"
    git -C mnt push -q
    entryfs git-setup two "$PWD/hub.git"
    order_is two other.jsonl '1 2 3 4 5'
    lines 6 >>store.jsonl
    lines 7 >>other.jsonl
    local side
    for side in mnt two; do
        entryfs sync $side
        git -C $side add -A
        git -C $side commit -qm more
        git -C $side pull -q --no-rebase --no-edit
        git -C $side push -q
    done
    git -C mnt pull -q --no-rebase
    entryfs sync mnt
    entryfs sync two
    cmp store.jsonl other.jsonl
    assert_equal "$(wc -l <store.jsonl)" 7
    assert_equal "$(head -n 5 store.jsonl)" "$(lines 1 2 3 4 5)"
}

@test "mount and git-setup suggest it, and a store that has been edited can take it up" {
    require git
    lines 1 2 3 >store.jsonl
    mount_store store.jsonl mnt
    await grep -q -e '-o numbered' "$DAEMON_LOG"
    assert_contains "$(entryfs git-setup mnt 2>&1)" '-o numbered'
    sed -i s/2/22/ "$(file_of 2)"
    mount_stop
    mount_store store.jsonl mnt numbered
    order_is mnt store.jsonl '1 22 3'
    assert_equal "$(find mnt/entries -name '000000?0-*' | wc -l)" 3
    assert_equal "$(entryfs status mnt --json | jq '.conflicts | length')" 0
    [[ $(entryfs git-setup mnt 2>&1) != *numbered* ]]
    sample_copy choff.json choff.json
    refuses 1 '-o numbered is for' sync choff.json -o numbered
}

@test "an import brings back neither a deleted entry nor the old text of an edited one" {
    five_mount
    cp store.jsonl copy.jsonl
    lines 6 >>copy.jsonl
    rm "$(file_of 2)"
    sed -i s/3/33/ "$(file_of 3)"
    entryfs import mnt copy.jsonl
    order_is mnt store.jsonl '1 33 4 5 6'
}
