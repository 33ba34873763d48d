#!/usr/bin/env bats

load common
load transfer

@test "diff lists entries and fields since the newest snapshot, mounted or not" {
    mount_sample jotter.json
    efs backup mnt --name start
    jq '.body = "45 m, blue." | .tags += ["urgent"]' mnt/notes/3f9a1c2e.json >edited
    cp edited mnt/notes/3f9a1c2e.json
    echo '{"title":"milk"}' >mnt/notes/shop.json
    rm mnt/notes/07b2d4aa.json
    local expected='changed notes/3f9a1c2e.json
  .body: "40 m, blue." -> "45 m, blue."
  .tags[1]: added "urgent"
added   notes/shop.json
removed notes/07b2d4aa.json
Since start: 1 added, 1 changed, 1 removed.'
    prints "$expected" diff mnt start
    prints "$expected" diff store.json store.json.entryfs/backups/start.json
    mount_stop
    prints "$expected" diff store.json start
    efs backup store.json --name end
    prints 'Since end: 0 added, 0 changed, 0 removed.' diff store.json
}

@test "diff sees no change in another layout, and each addition, in every format" {
    local sample name
    for sample in "${SAMPLES[@]}"; do
        name=${sample%:*}
        sample_copy "$name" "$name"
        efs backup "$name" --name start
        sed -i 's/^ *//; s/$/\r/' "$name"
        prints 'Since start: 0 added, 0 changed, 0 removed.' diff "$name"
        : >"$name.entryfs/backups/start.json"
        assert_equal "$(efs diff "$name" | grep -c '^added ')" "${sample#*:}"
    done
}

@test "diff shows the place where a long text differs, and no control character" {
    local long
    long=$(printf 'é%.0s' {1..200})
    echo "[{\"id\":1,\"text\":\"$long old $long\"}]" >store.json
    efs backup store.json --name start
    printf '[{"id":1,"text":"%s new\xc2\x9b\\u001b %s"}]' "$long" "$long" >store.json
    run -0 efs diff store.json
    assert_contains "${lines[1]}" 'éé old éé'
    assert_contains "${lines[1]}" 'éé new\u009b\u001b éé'
    ((${#lines[1]} < 120))
}

@test "diff counts the fields that it does not show" {
    jq -n '[{id: 1, numbers: [range(50)]}]' >store.json
    efs backup store.json --name start
    echo '[{"id":1,"numbers":[]}]' >store.json
    run -0 efs diff store.json
    assert_equal "${lines[21]}" '  and 30 more fields'
}

@test "diff says why it has nothing to compare with" {
    sample_copy jotter.json store.json
    refuses 1 "no snapshot yet; take one with 'entryfs backup'" diff store.json
    [[ ! -e store.json.entryfs ]]
    efs backup store.json --name start
    refuses 1 'no snapshot called other; the newest is start' diff store.json other
    truncate -s 100 store.json.entryfs/backups/start.json
    refuses 1 'name another snapshot' diff store.json
}
