#!/usr/bin/env bats

load common
load transfer

oldest_move() {
    target_sample entryfs.json
    prints 'Would move 2 entries to an archive and keep 4 (1.0 kB).' \
        rotate "$TARGET" --size 1.1K --dry-run
    run ! compgen -G '*-archive-*'
    run -0 efs rotate "$TARGET" --size 1.1K
    local archive=(entryfs-archive-????-??-??-??????.json)
    assert_equal "$output" "Moved 2 entries to $SCRATCH/${archive[0]} and kept 4 (1.0 kB)."
    holds '["tide-tables","gateway"]' '[.[] | arrays | .[].id]' "${archive[0]}"
    holds '["debug-0","debug-1","debug-2","renew"]' '[.[] | arrays | .[].id]' entryfs.json
    assert_equal "$(stat --format=%a "${archive[0]}")" 600
    cmp entryfs.json.entryfs/backups/*.json "$SAMPLES_DIR/entryfs.json"
    prints 'Nothing to move: the store is 1.0 kB, under 10.5 MB.' rotate "$TARGET"
    prints 'Added 2, updated 0, skipped 0.' import "$TARGET" "${archive[0]}"
    cmp entryfs.json "$SAMPLES_DIR/entryfs.json"
}

every_format() {
    local sample name size archive
    for sample in "${SAMPLES[@]}"; do
        name=${sample%:*}
        target_sample "$name"
        size=$(stat --format=%s "$name")
        run -0 efs rotate "$TARGET" --size "$size"
        assert_contains "$output" "Moved 1 entry to"
        (($(stat --format=%s "$name") < size))
        archive=$(echo "${name%.*}"-archive-*)
        efs export "$archive" | cmp - "$archive"
        prints 'Would add 0, update 0 and skip 1.' import "$SAMPLES_DIR/$name" "$archive" --dry-run
        prints "Added 1, updated 0, skipped $((${sample#*:} - 1))." \
            import "$TARGET" "$SAMPLES_DIR/$name"
    done
    grep -q '"lastRotation": "20' choff.json
}

@test "rotate goes by time, not by position, and moves the undated last" {
    echo '[{"id":1},{"id":2,"date":"2026-03-01"},{"id":3,"date":"2026-01-01"}]' >store.json
    efs rotate store.json --size 60
    holds '[1,2]' '[.[].id]' store.json
    efs rotate store.json --size 20
    holds '[1]' '[.[].id]' store.json
    assert_equal "$(jq -cs '[.[][].id] | sort' store-archive-*)" '[2,3]'
}

@test "rotate does not record the moved entries as deleted" {
    sample_copy choff.json store.json
    efs rotate store.json --size 1K
    assert_equal "$(sed -n '/"deletedEntries"/,/]/p' store.json | grep -c conv_)" 1
}

@test "rotate leaves the store alone if the archive cannot be written" {
    sample_copy entryfs.json store.json
    mkdir store.json.entryfs-archive
    refuses 1 'cannot write it' rotate store.json --size 1K
    cmp store.json "$SAMPLES_DIR/entryfs.json"
}

@test "rotate keeps one archive when the owner makes it try again" {
    sample_copy entryfs.json store.json
    echo $$ >store.json.lock
    efs rotate store.json --size 1.1K 3>&- &
    local pid=$!
    await compgen -G 'store-archive-*.json'
    sed 's/Where to keep/Where not to keep/' store.json >store.tmp
    mv store.tmp store.json
    rm store.json.lock
    wait "$pid"
    assert_equal "$(jq -cs '[.[].conversations[0].title]' store-archive-*)" \
        '["Where not to keep the tide tables"]'
    holds '[]' .conversations store.json
}

@test "rotate refuses a size that it cannot read or reach" {
    sample_copy entryfs.json store.json
    for size in '' 0 -5 ten 1e3 0x10 10X nan; do
        refuses 2 'write it like' rotate store.json --size "$size"
    done
    refuses 1 'even without entries' rotate store.json --size 10
    cmp store.json "$SAMPLES_DIR/entryfs.json"
}

@test "rotate moves the oldest entries into an archive" {
    WAY=unmounted oldest_move
}

@test "rotate moves the oldest entries into an archive, mounted" {
    WAY=mounted oldest_move
}

@test "rotate moves no more than it must, in every format" {
    WAY=unmounted every_format
}

@test "rotate moves no more than it must, in every format, mounted" {
    WAY=mounted every_format
}

@test "status suggests rotating a choff store past the size that rotate then keeps it under" {
    sample_copy choff.json small.json
    run -0 efs status small.json
    [[ $output != *rotate* ]]
    {
        sed '/"content": "/,$d' small.json
        printf '"padding": "%*s",\n' $((10 << 20)) ''
        sed -n '/"content": "/,$p' small.json
    } >store.json
    assert_contains "$(efs status store.json)" "'entryfs rotate'"
    assert_contains "$(efs rotate store.json)" 'Moved 1 entry'
    assert_equal "$(efs status store.json --json | jq .suggests_rotation)" false
}
