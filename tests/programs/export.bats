#!/usr/bin/env bats

load common
load transfer

FORGE_SESSION=6513270e-269e-4d37-b2a7-4de452e6b438

every_format() {
    local sample
    for sample in "${SAMPLES[@]}"; do
        target_sample "${sample%:*}"
        efs export "$TARGET" | cmp - "$SAMPLES_DIR/${sample%:*}"
    done
}

query_selects() {
    target_sample entryfs.json
    efs export "$TARGET" certificate -tag:ops >out.json
    holds '["entryfs","gateway"]' '[.format, (.[] | arrays | .[].id)]' out.json
    grep -q '"request": 1234567890123456789,' out.json
    refuses 1 'no entry matches' export "$TARGET" walrus
    refuses 1 "no checkpoint is in the session 'x'" export "$TARGET" --session x
    target_sample mcp-memory.jsonl
    prints "$(grep twin mcp-memory.jsonl)" export "$TARGET" twin
}

forge_round_trip() {
    echo '{"format": "entryfs", "version": 1}' >store.json
    target_open store.json
    efs import "$TARGET" "$SAMPLES_DIR/forge.json"
    efs export "$TARGET" --session $FORGE_SESSION >out.json 2>err
    assert_equal "$(<err)" \
        'entryfs: warning: 4 entries have env_vars, which may hold secrets; --strip-env leaves them out'
    diff <(grep -v exported_at out.json) <(grep -v exported_at "$SAMPLES_DIR/forge.json")
}

# checksums_verify FILE: as forge computes them.
checksums_verify() {
    local i
    for i in $(jq '.checkpoints | keys[]' "$1"); do
        holds "\"$(jq -cj ".checkpoints[$i] | del(.checksum, .state.attempts)" "$1" |
            sha256sum | cut -c-64)\"" ".checkpoints[$i].checksum" "$1" || return
    done
}

@test "--strip-env empties env_vars and refreshes the checksums" {
    for session in "--session=$FORGE_SESSION" in:checkpoints; do
        efs export "$SAMPLES_DIR/forge.json" "$session" --strip-env >out.json 2>err
        [[ ! -s err ]]
        holds '[{},{},{},{}]' '[.checkpoints[].state.env_vars]' out.json
        checksums_verify out.json
    done
}

@test "native checkpoints are filled out, with stable UUIDs" {
    efs export "$SAMPLES_DIR/entryfs.json" --session debug >out.json
    holds '["b8eae945-c90f-5cc5-8ddb-9206fb1e94e9","e9ff5fa1-ea6d-5c29-9b24-331492f213bf"]' \
        '[.session_id, .checkpoints[0].id]' out.json
    holds '[[0,"Manual",0],[1,"Manual",1],[2,"Manual",2]]' \
        '[.checkpoints[] | [.sequence_number, .trigger, .state.attempts]]' out.json
    checksums_verify out.json
    efs import forge.json out.json -o format=forge
    holds "$(jq -c .checkpoints out.json)" .checkpoints forge.json
}

@test "times are written as forge writes them, and what it cannot hold is named" {
    jq '.checkpoints[0].timestamp = 1793718000500 |
        .checkpoints[1].timestamp = "2026-11-03 16:01+0100"' "$SAMPLES_DIR/entryfs.json" >store.json
    efs export store.json --session debug >out.json
    holds '["2026-11-03T15:00:00.500Z","2026-11-03T15:01:00Z"]' '[.checkpoints[:2][].timestamp]' \
        out.json
    jq '.checkpoints[2].state.working_dir = 7' "$SAMPLES_DIR/entryfs.json" >store.json
    refuses 1 'forge cannot hold the checkpoint debug-2.json: ' export store.json --session debug
}

@test "an exported session finds its way back to the native checkpoints" {
    sample_copy entryfs.json store.json
    efs export store.json --session debug >out.json
    prints 'Added 0, updated 0, skipped 3.' import store.json out.json --replace
    cmp store.json "$SAMPLES_DIR/entryfs.json"
    efs compact store.json --keep-recent 2
    sed -i 's/Ruled out DNS/It was DNS/' out.json
    prints $'Added 0, updated 1, skipped 2.\n1 was deleted from this store, and so left out.' \
        import store.json out.json --replace
    holds '[["debug-1","debug","It was DNS"],["debug-2","debug","Fixed by renewing"]]' \
        '[.checkpoints[] | [.id, .session_id, .message]]' store.json
}

@test "progress is not drawn over a pager" {
    require script
    printf '[{"id": 1, "text": "%*s"}]' 1000000 '' >store.json
    # The reader stalls for longer than progress takes to appear. Only slow work may draw earlier.
    run -0 script -qec 'entryfs export store.json | { head -c 6; sleep 1.3; cat >/dev/null; }' \
        /dev/null </dev/null
    assert_equal "${output##*\[\{}" '"id"'
}

@test "a terminal gets escapes for the characters that would steer it" {
    require script
    printf '[{"id":"\xc2\x9b2J é"}]' >store.json
    assert_equal "$(script -qec 'entryfs export store.json' /dev/null)" $'[{"id":"\\u009b2J é"}]\r'
}

@test "export without a query gives the store's bytes, in every format" {
    WAY=unmounted every_format
}

@test "export without a query gives the store's bytes, in every format, mounted" {
    WAY=mounted every_format
}

@test "export writes a store of the matching entries" {
    WAY=unmounted query_selects
}

@test "export writes a store of the matching entries, mounted" {
    WAY=mounted query_selects
}

@test "a forge export comes back unchanged" {
    WAY=unmounted forge_round_trip
}

@test "a forge export comes back unchanged, mounted" {
    WAY=mounted forge_round_trip
}
