# Shared by the tests of rsync and git, which load it after `common`.

git() {
    timeout 60 git "$@"
}

rsync() {
    timeout 60 rsync "$@"
}

entryfs() {
    timeout 60 entryfs "$@"
}

git_setup_user() {
    require git jq || return
    unset EMAIL GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}
    export GIT_CONFIG_GLOBAL=$SCRATCH/gitconfig GIT_EDITOR=true
    printf '[user]\nname = test\nemail = test@example.invalid\n[maintenance]\nauto = false\n' \
        >"$GIT_CONFIG_GLOBAL"
}

# machine DIRECTORY [SAMPLE]: mounts a copy of a sample, DIRECTORY.json, or a new native store.
machine() {
    if [[ ${2:-} ]]; then
        sample_copy "$2" "$1.json" || return
    fi
    mount_store "$1.json" "$1"
}

# edit FILE FILTER: saves what jq makes of the file.
edit() {
    local text
    text=$(timeout 60 jq "$2" "$1") && timeout 60 tee "$1" <<<"$text" >/dev/null
}

# save FILE TEXT
save() {
    printf '%s\n' "$2" | timeout 60 tee "$1" >/dev/null
}

# field FILE FILTER
field() {
    timeout 60 jq --raw-output --compact-output "$2" "$1"
}

# stored DIRECTORY FILTER: asks the store file of a machine, once that holds every save.
stored() {
    entryfs sync "$1" && field "$1.json" "$2"
}

# commit_all DIRECTORY
commit_all() {
    git -C "$1" add --all && git -C "$1" commit --quiet --message change
}

# assert_clean DIRECTORY
assert_clean() {
    local changes
    changes=$(git -C "$1" status --porcelain) && assert_equal "$changes" ""
}

# assert_same_files DIRECTORY DIRECTORY
assert_same_files() {
    timeout 60 diff --recursive --exclude=.git "$1" "$2"
}
