#!/usr/bin/env bats
# What import, compact and rotate promise alike, on a mount.

load common
load transfer

# changes_once ARGUMENT...: the command makes one commit, and one snapshot of the store as it was.
changes_once() {
    local counts before
    counts=$(efs status mnt --json | jq -c '[.commits + 1, .snapshots + 1]')
    before=$(sha256sum <store.json)
    efs "$@"
    assert_equal "$(efs status mnt --json | jq -c '[.commits, .snapshots]')" "$counts"
    assert_contains "$(sha256sum store.json.entryfs/backups/*)" "${before%% *}"
    [[ $(sha256sum <store.json) != "$before" ]]
}

@test "each change is one commit, after a snapshot" {
    require jq
    mount_sample entryfs.json
    changes_once import mnt "$SAMPLES_DIR"/{forge,choff}.json
    changes_once compact mnt --keep-recent 1
    changes_once rotate mnt --size 2K
}

@test "saves that arrive during a change are all kept" {
    require jq
    mount_sample entryfs.json
    (
        for ((count = 1; ; count++)); do
            echo '{"title": "x"}' >"mnt/notes/n$count.json" || exit
            [[ ! -e enough ]] || break
        done
        echo "$count" >count
    ) 3>&- &
    local pid=$!
    await test -e mnt/notes/n2.json
    efs import mnt "$SAMPLES_DIR"/{forge,jotter}.json
    efs compact mnt --keep-recent 1
    efs rotate mnt --size 1K
    touch enough
    wait "$pid"
    efs sync mnt
    assert_equal "$(jq -r '.notes[] | select(.title == "x").id' store*.json | sort -uV)" \
        "$(seq -f n%g "$(<count)")"
}
