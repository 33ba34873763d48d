# The benchmark at a tiny size: its own checks of the work must pass. No time is asserted.

load common

setup() {
    common_setup
    BENCH=${ENTRYFS%/*}/../tests/bench/entryfs-bench
}

# The row for the limits is left out, since it writes 256 MiB whatever the scale.
@test "the benchmark's rows run, and leave nothing behind" {
    mount_require
    require bindfs jq rg node rsync git
    local rows=(save commit database bulk load read first pages git search latency wait memory capped entries idle stream many large versions huge histories) row
    mkdir work
    cd work
    run -0 timeout 200 "$BENCH" --sizes 100K --scale 0.002 --rounds 1 "${rows[@]}"
    for row in "${rows[@]}"; do
        grep -v '^entryfs: ' <<<"$output" | grep -A 1 "^${row}[ :]" | grep -qE '^  .*[0-9]'
    done
    [[ ${lines[-1]} =~ ^[0-9]+\ targets\ met,\ [0-9]+\ missed$ ]]
    assert_equal "$(ls -A)" ""
}

@test "the benchmark fails if a program that it times does no work" {
    mount_require
    mkdir bin
    printf '#!/bin/sh\n' >bin/rg
    chmod +x bin/rg
    PATH=$PWD/bin:$PATH run -1 timeout 200 "$BENCH" --scale 0.002 --rounds 1 search
    assert_contains "$output" "the timed work was not done: 0 files from rg, where 1 are due"
}

@test "the benchmark refuses an unknown row or size" {
    run -2 "$BENCH" sav
    assert_contains "$output" '"sav" is not a row'
    run -2 "$BENCH" --sizes 10M,,1G
    assert_contains "$output" '"10M,,1G" is not a list'
}
