#!/usr/bin/env bats
# entryfs git-setup onto a remote that holds another format.

load common
load syncing

setup() {
    common_setup
    git_setup_user
}

# remote_of SAMPLE: remote.git, with that sample's entries.
remote_of() {
    git init --quiet --bare remote.git
    machine far "$1"
    entryfs git-setup far remote.git
    git -C far push --quiet
}

# is_refused SAMPLE PART: a mount of the sample is not attached, and stays as it was.
is_refused() {
    local name=${1%.*}
    machine "$name" "$1"
    run -1 entryfs git-setup "$name" remote.git
    assert_contains "$output" "$2"
    assert_equal "$(git -C "$name" remote)" ''
    cmp "$name.json" "$SAMPLES_DIR/$1"
}

@test "chats of another format are refused, with the format to use" {
    remote_of chatgpt.json
    is_refused entryfs.json 'which this store of the format entryfs cannot take'
    is_refused claude.json 'probably -o format=chatgpt'
    is_refused jotter.json 'the remote holds entries such as conversations/'
    git init --quiet --bare other.git
    entryfs git-setup claude other.git
}

@test "a remote whose entries are valid in the store is merged" {
    remote_of jotter.json
    machine near entryfs.json
    entryfs git-setup near remote.git
    assert_equal "$(stored near '.notes | length')" 3
}
