#!/usr/bin/env bats

load common
load transfer

rules_keep() {
    target_sample entryfs.json
    prints $'checkpoints/debug-1.json\nWould move 1 checkpoint to .trash and keep 2.' \
        compact "$TARGET" --keep-recent 1 --keep-tag milestone --dry-run
    cmp entryfs.json "$SAMPLES_DIR/entryfs.json"
    prints 'Moved 1 checkpoint to .trash and kept 2.' \
        compact "$TARGET" --keep-recent 1 --keep-tag milestone
    jq 'del(.checkpoints[1])' "$SAMPLES_DIR/entryfs.json" | diff - <(jq . entryfs.json)
    cmp entryfs.json.entryfs/backups/*.json "$SAMPLES_DIR/entryfs.json"
    if [[ $WAY == mounted ]]; then
        assert_equal "$(timeout 10 ls "$TARGET/.trash/checkpoints")" debug-1.json
    fi
    prints 'Moved 0 checkpoints to .trash and kept 2.' compact "$TARGET" --keep-recent 2
    assert_equal "$(snapshot_count entryfs.json)" 1

    target_sample forge.json
    prints 'Moved 3 checkpoints to .trash and kept 1.' compact "$TARGET" --keep-tag milestone \
        --session 6513270e-269e-4d37-b2a7-4de452e6b438
    holds '["Found the cause"]' '[.checkpoints[].message]' forge.json
}

@test "compact refuses to guess" {
    sample_copy entryfs.json store.json
    refuses 2 'no rule says what to keep' compact store.json
    refuses 2 "--keep-recent is '-1'" compact store.json --keep-recent -1
    refuses 1 "no checkpoint is in the session 'debgu'" \
        compact store.json --keep-recent 0 --session debgu
    cmp store.json "$SAMPLES_DIR/entryfs.json"
    sample_copy jotter.json notes.json
    refuses 1 'jotter stores have no checkpoints' compact notes.json --keep-recent 1
}

@test "compact keeps what any rule keeps" {
    WAY=unmounted rules_keep
}

@test "compact keeps what any rule keeps, mounted" {
    WAY=mounted rules_keep
}

@test "compact warns of a tag that keeps nothing" {
    sample_copy entryfs.json store.json
    run -0 --separate-stderr efs compact store.json --keep-tag milestone --keep-tag Ops --dry-run
    # shellcheck disable=SC2154
    assert_contains "$stderr" "no checkpoint has the tag 'Ops'"
}
