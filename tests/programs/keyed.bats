#!/usr/bin/env bats
# Keyed and nested JSON on real mounts, and under every command.

load common
load transfer

TINY='{"_default": {"1": {"name": "awl", "qty": 2}, "2": {"name": "froe", "qty": 1}}}'

tiny_mount() {
    printf %s "$TINY" >store.json
    mount_store store.json mnt
}

store_is() {
    entryfs sync mnt
    assert_equal "$(<store.json)" "$1"
}

owner_writes() {
    printf %s "$1" >next && mv next store.json
}

@test "keys are edited, added, renamed and deleted in their own bytes" {
    tiny_mount
    assert_equal "$(echo mnt/*/*)" 'mnt/_default/1.json mnt/_default/2.json'
    mv mnt/_default/1.json mnt/_default/7.json
    store_is "${TINY/\"1\"/\"7\"}"
    sed -i s/froe/adze/ mnt/_default/2.json
    echo '{"id":"x"}' >mnt/_default/3.json
    rm mnt/_default/7.json
    store_is '{"_default": {"2": {"name": "adze", "qty": 1}, "3": {"id": "x"}}}'
    rm mnt/_default/*
    store_is '{"_default": {}}'
    mount_restart
    cp mnt/.trash/_default/3.json mnt/_default/
    store_is '{"_default": {"3": {"id": "x"}}}'
}

@test "awkward keys keep their spelling" {
    local long text
    long=$(printf 'k%.0s' {1..300})
    text='{"t":{"":{"n":1},"a\/b":{"n":1},"..":{"n":1},"d":{"n":1},"d":{"n":1,"last":1},"'$long'":{"n":1}}}'
    printf %s "$text" >store.json
    mount_store store.json mnt collection=/t
    sed -i 's/"n": 1/"n": 2/' mnt/t/*
    store_is "${text//\"n\":1/\"n\":2}"
    mount_restart
    grep -q last mnt/t/d.json
    assert_contains "$(entryfs check mnt 2>&1)" 'another entry has this id too'
    cp -r mnt/t copy
    rm mnt/t/*
    store_is '{"t":{}}'
    cp copy/~*.json copy/a%2Fb.json mnt/t/
    run ! cp copy/kkk* mnt/t/
    run ! cp copy/d.json mnt/t/%FF.json
    store_is '{"t":{"":{"n":2},"a/b":{"n":2}}}'
}

@test "an owner's writes merge with queued saves, also across a crash" {
    tiny_mount
    exec 5<>store.json
    sed -i s/awl/gimlet/ mnt/_default/1.json 5>&-
    mv mnt/_default/2.json mnt/_default/5.json
    mount_kill
    exec 5>&-
    owner_writes '{"_default": {"1": {"name": "awl", "qty": 9}, "2": {"name": "froe", "qty": 1}}, "t2": {"1": {}}}'
    mount_start
    store_is '{"_default": {"1": {"name": "gimlet", "qty": 9}, "5": {"name": "froe", "qty": 1}}, "t2": {"1": {}}}'
    mount_restart
    owner_writes '{"_default": {"8": {"name": "gimlet", "qty": 9}, "5": {"name": "froe", "qty": 1}}, "t3": {"1": {"a": 1}}}'
    await test -e mnt/t3/1.json
    assert_equal "$(echo mnt/*/*)" 'mnt/_default/5.json mnt/_default/8.json mnt/t3/1.json'
}

@test "a pointer is remembered, and its collection comes back after the owner drops it" {
    printf '{"log":[{}],"data":{"items":[{"id":1}]}}' >store.json
    refuses 2 'give it a JSON Pointer' check store.json -o collection=data
    refuses 1 'the file has nothing at "/data/item"' sync store.json -o collection=/data/item
    entryfs sync store.json -o collection=/data/items
    mount_store store.json mnt
    assert_equal "$(echo mnt/*/*)" mnt/items/1.json
    owner_writes '{"log":[{}]}'
    await test ! -e mnt/items/1.json
    echo '{"id":2}' >mnt/items/2.json
    store_is '{"data":{"items":[{"id":2}]},"log":[{}]}'
}

@test "a store that has state keeps its layout" {
    echo '{"a":1}' >store.json
    entryfs sync store.json
    printf %s "$TINY" >store.json
    assert_equal "$(entryfs status store.json --json | jq -r .format)" jsonl
    entryfs sync store.json -o format=json
    assert_contains "$(entryfs show store.json _default/2)" froe

    echo '{"posts":[]}' >low.json
    entryfs sync low.json
    echo '{"posts":[],"t":{"1":{"a":1}}}' >low.json
    mount_store low.json mnt
    assert_equal "$(ls mnt)" posts
}

@test "export, import, backup, diff and restore go by the keys" {
    tiny_mount
    entryfs backup mnt
    entryfs export mnt >out.json
    assert_equal "$(<out.json)" "$TINY"
    echo '{"_default":{"2":{"name":"froe","qty":5},"3":{"name":"awl","qty":2}}}' >more.json
    entryfs import mnt more.json --replace
    store_is '{"_default": {"1": {"name": "awl", "qty": 2}, "2": {"name": "froe", "qty": 5}, "3": {"name": "awl", "qty": 2}}}'
    echo '[{"name":"saw"}]' >list.json
    refuses 1 'come without keys' import mnt list.json
    local snapshots=(mnt/.backups/*)
    run entryfs diff mnt "${snapshots[0]##*/}"
    assert_contains "$output" _default/3
    entryfs restore mnt "${snapshots[0]##*/}"
    store_is "$TINY"
    entryfs import new.json out.json
    cmp new.json store.json
    assert_equal "$(entryfs search new.json froe --json | jq -r '.. | .id? // empty')" 2
}

@test "purge takes a secret out of keys, values and snapshots" {
    printf '{"t":{"k-hunter2secret":{"a":1},"2":{"a":"hunter2secret"}}}' >store.json
    mount_store store.json mnt
    entryfs backup mnt
    entryfs purge mnt <<<hunter2secret
    assert_equal "$(jq -c '[.t[] | keys]' store.json)" '[["a"],["a"]]'
    assert_equal "$(find mnt/t -name 'k-*' | wc -l)" 1
    mount_stop
    run ! grep -r hunter2secret store.json store.json.entryfs
}

@test "recover leaves a damaged store alone, and names the snapshot" {
    printf %s "$TINY" >store.json
    entryfs backup store.json
    entryfs recover store.json
    truncate -s 50 store.json
    refuses 1 'entryfs/backups/' recover store.json
    assert_equal "$(<store.json)" "${TINY:0:50}"
}

@test "git merges two keyed stores" {
    require git
    tiny_mount
    echo '{"_default": {}}' >other.json
    mount_store other.json two
    git init -q --bare -b main hub.git
    entryfs git-setup mnt "$PWD/hub.git"
    git -C mnt push -q
    entryfs git-setup two "$PWD/hub.git"
    sed -i s/awl/gimlet/ mnt/_default/1.json
    sed -i 's/"qty": 2/"qty": 3/' two/_default/1.json
    git -C mnt commit -qam one && git -C mnt push -q
    git -C two commit -qam two && git -C two pull -q --no-rebase --no-edit
    entryfs sync two
    assert_equal "$(<other.json)" '{"_default": {"1": {"name": "gimlet", "qty": 3}, "2": {"name": "froe", "qty": 1}}}'
}
