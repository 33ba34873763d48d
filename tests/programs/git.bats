#!/usr/bin/env bats
# git inside a mount.

load common
load syncing

NOTE=mnt/notes/renew.json

setup() {
    common_setup
    git_setup_user
    machine mnt entryfs.json
}

notes() {
    stored mnt '[.notes[] | .id + ":" + .title] | sort | join(" ")'
}

plain_repository() {
    git -C mnt init --quiet --initial-branch=main && commit_all mnt
}

driver_repository() {
    entryfs git-setup mnt && commit_all mnt
}

# diverge FILE THEIRS OURS: commits one jq filter on the branch "other", and one on main.
diverge() {
    git -C mnt checkout --quiet -b other && edit "$1" "$2" && commit_all mnt &&
        git -C mnt checkout --quiet main && edit "$1" "$3" && commit_all mnt
}

conflict() {
    diverge "$NOTE" '.title = "theirs" | .tags += ["new"]' '.title = "ours"'
    run -1 git -C mnt merge other
    assert_equal "$(git -C mnt status --porcelain)" "UU notes/renew.json"
}

@test "checkout, stash -u, reset and clean change the store" {
    plain_repository
    git -C mnt checkout --quiet -b other
    edit "$NOTE" '.title = "other"'
    git -C mnt rm --quiet -r checkpoints
    commit_all mnt
    assert_equal "$(stored mnt '.checkpoints | length')" 0
    git -C mnt checkout --quiet main
    assert_equal "$(notes)" "renew:Renew the certificate"
    assert_equal "$(stored mnt '.checkpoints | length')" 3

    edit "$NOTE" '.title = "stashed"'
    save mnt/notes/new.json '{"title": "untracked"}'
    git -C mnt stash --quiet -u
    assert_clean mnt
    assert_equal "$(notes)" "renew:Renew the certificate"
    git -C mnt stash pop --quiet
    assert_equal "$(notes)" "new:untracked renew:stashed"

    git -C mnt reset --quiet --hard other
    assert_equal "$(notes)" "new:untracked renew:other"
    git -C mnt clean --quiet -fdx
    assert_equal "$(notes)" "renew:other"
    assert_clean mnt
    entryfs check mnt
}

@test "rebase, gc, fsck, push and pull work, and status is clean after a remount" {
    driver_repository
    git init --quiet --bare --initial-branch=main remote.git
    diverge "$NOTE" '.body = "theirs"' '.title = "ours"'
    git -C mnt rebase --quiet other
    assert_equal "$(stored mnt '.notes[0] | [.title, .body]')" '["ours","theirs"]'
    git -C mnt gc --quiet --prune=now
    git -C mnt fsck --strict
    git -C mnt push --quiet --set-upstream ../remote.git main

    git clone --quiet remote.git clone
    field "$NOTE" '.id = "crlf"' | sed 's/$/\r/' >clone/notes/crlf.json
    chmod +x clone/notes/crlf.json
    commit_all clone
    git -C clone push --quiet
    git -C mnt pull --quiet
    assert_equal "$(notes)" "crlf:ours renew:ours"

    mount_restart
    assert_clean mnt
    # Without its index, git has to read every file.
    rm mnt/.git/index
    git -C mnt reset --quiet
    assert_clean mnt
    git -C mnt fsck --strict
    assert_same_files clone mnt
}

@test "a conflict is held over a remount, and resolving it changes the store" {
    driver_repository
    conflict
    local marked='{
  "id": "renew",
<<<<<<< ours
  "title": "ours",
=======
  "title": "theirs",
>>>>>>> theirs
  "body": "Every 90 days.",
  "tags": [
    "ops",
    "new"
  ],
  "createdAt": "2026-11-03T16:00:00Z"
}'
    assert_equal "$(cat "$NOTE")" "$marked"
    assert_equal "$(notes)" renew:ours
    mount_restart
    assert_equal "$(cat "$NOTE")" "$marked"
    assert_equal "$(notes)" renew:ours
    run entryfs status mnt
    assert_contains "$output" notes/renew.json

    sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$NOTE"
    commit_all mnt
    assert_equal "$(stored mnt '.notes[0] | [.title, .tags]')" '["theirs",["ops","new"]]'
    assert_clean mnt
}

@test "git's own markers are held too, and aborting puts the entry back" {
    plain_repository
    git -C mnt config merge.conflictStyle diff3
    conflict
    mount_restart
    assert_equal "$(grep -c '^[<|=>]\{7\}' "$NOTE")" 4
    assert_equal "$(stored mnt '.notes[0] | [.title, .tags]')" '["ours",["ops"]]'
    git -C mnt merge --abort
    assert_equal "$(field "$NOTE" .title)" ours
    assert_equal "$(notes)" renew:ours
    assert_clean mnt
}

@test "conflicts of a rebase and of stash pop are held, and can be redone, resolved or aborted" {
    driver_repository
    diverge "$NOTE" '.title = "theirs"' '.title = "ours"'
    run -1 git -C mnt rebase other
    assert_equal "$(notes)" renew:theirs
    git -C mnt rebase --abort
    assert_equal "$(notes)" renew:ours
    run -1 git -C mnt rebase other
    git -C mnt checkout --theirs notes/renew.json
    git -C mnt checkout --merge notes/renew.json
    grep -q '^<<<<<<< ours' "$NOTE"
    assert_equal "$(notes)" renew:ours
    save "$NOTE" '{"title": "both"}'
    git -C mnt add --all
    git -C mnt rebase --continue
    assert_clean mnt

    edit "$NOTE" '.title = "stashed"'
    git -C mnt stash --quiet
    git -C mnt checkout --quiet other
    run -1 git -C mnt stash pop
    assert_equal "$(notes)" renew:theirs
    sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$NOTE"
    assert_equal "$(notes)" renew:stashed
}

@test "two sides that each replace one checkpoint by a like one keep both" {
    driver_repository
    local old=(mnt/checkpoints/*.json) name command text
    text=$(jq 'del(.id, .timestamp)' "${old[0]}")
    for name in theirs ours; do
        git -C mnt checkout --quiet -b "$name" main
        rm "${old[0]}"
        save "mnt/checkpoints/$name.json" "$text"
        commit_all mnt
    done
    for command in merge rebase; do
        git -C mnt checkout --quiet -b "$command" ours
        git -C mnt "$command" --quiet theirs
        assert_equal "$(stored mnt '[.checkpoints[2:][].id] | sort')" '["ours","theirs"]'
    done
}

@test "after two branches merged each other, a change that one took back stays undone" {
    driver_repository
    diverge "$NOTE" '.title = "theirs"' '.body = "ours"'
    git -C mnt merge --quiet other
    edit "$NOTE" '.title = "Renew the certificate"'
    commit_all mnt
    git -C mnt checkout --quiet other
    git -C mnt merge --quiet main~2
    edit "$NOTE" '.body = "later"'
    commit_all mnt
    git -C mnt merge --quiet main
    assert_equal "$(stored mnt '.notes[0] | [.title, .body]')" '["Renew the certificate","later"]'
}

@test "mergetool's files stay out of the store and out of git" {
    driver_repository
    conflict
    git -C mnt config mergetool.theirs.trustExitCode true
    # shellcheck disable=SC2016 # git expands these
    git -C mnt config mergetool.theirs.cmd 'ls notes >../during && entryfs sync . &&
        cp ../mnt.json ../during.json && git status --porcelain >../during.status &&
        cat "$REMOTE" >"$MERGED"'
    git -C mnt mergetool --no-prompt --tool=theirs
    assert_equal "$(grep -cE '^renew_(BASE|LOCAL|REMOTE|BACKUP)_[0-9]+\.json$' during)" 4
    assert_equal "$(field during.json '[.notes[].title]')" '["ours"]'
    assert_equal "$(cat during.status)" "UU notes/renew.json"
    git -C mnt commit --quiet --no-edit
    assert_equal "$(notes)" renew:theirs
    assert_clean mnt
    [[ ! -e mnt/.trash/notes || -z $(ls mnt/.trash/notes) ]]
}

@test "side files that end in .json merge, by key or by line" {
    mkdir mnt/notes/sub
    local keyed="mnt/notes/sub/it's \$a.json" lined=mnt/settings.json
    save "$keyed" '{"title": 1, "list": [1]}'
    save "$lined" $'// one\n{\n}\n// two'
    driver_repository
    git -C mnt checkout --quiet -b other
    save "$keyed" '{"title": 1, "list": [1, 3]}'
    save "$lined" $'// one\n{\n}\n// theirs'
    commit_all mnt
    git -C mnt checkout --quiet main
    save "$keyed" '{"title": 2, "list": [1, 2]}'
    save "$lined" $'// ours\n{\n}\n// two'
    commit_all mnt
    git -C mnt merge --quiet other
    assert_equal "$(cat "$keyed")" '{"title": 2, "list": [1, 2, 3]}'
    assert_equal "$(cat "$lined")" $'// ours\n{\n}\n// theirs'
}

@test "two valid edits that join to an invalid entry are a conflict" {
    local file=mnt/conversations/gateway.json
    edit "$file" '.messages = []'
    driver_repository
    diverge "$file" 'del(.messages)' 'del(.content)'
    run -1 git -C mnt merge other
    assert_contains "$output" "entryfs: conversations/gateway.json: the two sides do not join"
    grep -q '^<<<<<<< ours' "$file"
    entryfs check mnt.json
}
