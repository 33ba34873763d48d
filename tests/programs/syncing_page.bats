#!/usr/bin/env bats
# Runs the recipes of docs/syncing.md, as they stand there.

load common
load page
load syncing

# as_user HOME COMMAND
as_user() {
    HOME=$SCRATCH/$1 remote=$SCRATCH/usb/memory.git timeout 60 sh -c "$2"
}

# recipe HOME NAME
recipe() {
    local text
    text=$(page_blocks syncing.md sh "$2") && as_user "$1" "$text"
}

@test "the rsync recipes copy out and back" {
    require rsync jq
    machine home/memory entryfs.json
    recipe home copy-out
    assert_same_files home/memory home/memory-copy
    rm home/memory/notes/renew.json
    save home/memory/notes/later.json '{"title": "later"}'
    mkdir home/memory/.git
    recipe home copy-back
    assert_equal "$(stored home/memory '[.notes[].id]')" '["renew"]'
    [[ -d home/memory/.git && -f home/memory/.trash/notes/later.json ]]
}

@test "the cron line leaves the copy alone when the mount is absent or dead" {
    require rsync
    local line
    line=$(page_blocks syncing.md crontab crontab | grep -v '^PATH=' | cut -d ' ' -f 6-)
    # A mountpoint that was there before stays readable, as any is for root.
    mkdir home/memory
    machine home/memory entryfs.json
    as_user home "$line"
    assert_same_files home/memory home/memory-copy
    cp -a home/memory-copy expected

    mount_stop home/memory
    run -1 as_user home "$line"
    assert_contains "$output" "nothing is mounted"
    mount_start home/memory
    mount_kill home/memory
    run -1 as_user home "$line"
    assert_contains "$output" "daemon is gone"
    assert_same_files expected home/memory-copy
}

@test "the git recipes keep two machines in step, through a conflict and a rename" {
    git_setup_user
    mkdir laptop desktop usb
    machine laptop/memory entryfs.json
    machine desktop/memory
    recipe laptop remote
    recipe laptop attach
    recipe desktop attach
    assert_same_files laptop/memory desktop/memory

    edit laptop/memory/notes/renew.json '.title = "Renew in April"'
    edit desktop/memory/notes/renew.json '.title = "Renew in March"'
    save desktop/memory/notes/shop.json '{"title": "milk"}'
    recipe laptop exchange
    run -1 recipe desktop exchange
    assert_equal "$(head -n 8 desktop/memory/notes/renew.json)" "$(page_blocks syncing.md text markers)"
    run -1 recipe desktop exchange
    assert_contains "$(git -C desktop/memory status --porcelain)" "UU notes/renew.json"
    git -C desktop/memory checkout --theirs notes/renew.json
    recipe desktop conclude
    recipe laptop exchange

    mv laptop/memory/notes/{renew,certificate}.json
    edit desktop/memory/notes/renew.json '.title = "Renew in May"'
    recipe laptop exchange
    run -1 recipe desktop exchange
    assert_contains "$output" "CONFLICT (modify/delete): notes/renew.json"
    recipe desktop follow-rename
    recipe laptop exchange

    assert_same_files laptop/memory desktop/memory
    local name
    for name in laptop desktop; do
        assert_equal "$(stored "$name/memory" '[.notes | sort_by(.id)[] | .id, .title]')" \
            '["certificate","Renew in May","shop","milk"]'
    done
}

@test "an entry that this store refuses stops the exchange, until it is repaired at its source" {
    git_setup_user
    mkdir desktop usb
    machine desktop/memory entryfs.json
    recipe desktop remote
    recipe desktop attach
    git clone --quiet --branch=main usb/memory.git clone
    field clone/notes/renew.json '.id = "good"' >clone/notes/good.json
    edit clone/notes/renew.json '.title = 5'
    commit_all clone
    git -C clone push --quiet
    run -1 recipe desktop exchange
    assert_contains "$output" "unable to write file notes/renew.json"
    assert_contains "$(entryfs status desktop/memory)" '"title" is a number'
    assert_equal "$(stored desktop/memory '.notes[0].title')" "Renew the certificate"

    edit clone/notes/renew.json '.title = "five"'
    commit_all clone
    git -C clone push --quiet
    recipe desktop exchange
    assert_same_files clone desktop/memory
    assert_clean desktop/memory
}
