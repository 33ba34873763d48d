#!/usr/bin/env bats
# entryfs git-setup.

load common
load syncing

setup() {
    common_setup
    git_setup_user
    machine mnt entryfs.json
}

# remote_with BRANCH: remote.git, whose default branch is "trunk", with one note on BRANCH.
remote_with() {
    git init --quiet --bare --initial-branch=trunk remote.git
    git init --quiet --initial-branch="$1" seed
    mkdir seed/notes
    field mnt/notes/renew.json '.id = "far"' >seed/notes/far.json
    commit_all seed
    git -C seed push --quiet ../remote.git "$1"
}

@test "it ignores leftovers but no entry, keeps line ends, and changes nothing when run again" {
    git config --global core.autocrlf true
    entryfs git-setup mnt
    printf mine >>mnt/.git/info/exclude
    cat mnt/.git/config mnt/.git/info/{exclude,attributes} >before
    entryfs git-setup mnt
    cat mnt/.git/config mnt/.git/info/{exclude,attributes} | cmp - before

    commit_all mnt
    touch mnt/notes/{renew.json{~,.bak,.orig,.save},.renew.json.swp,'#renew.json#',4913}
    touch mnt/notes/{.#renew.json,renew_LOCAL_123.json}
    save mnt/notes/a_LOCAL_copy2.json '{"title": "an entry"}'
    save mnt/.gitattributes '* text eol=lf'
    field mnt/notes/renew.json '.id = "crlf"' | sed 's/$/\r/' >mnt/notes/crlf.json
    commit_all mnt
    assert_equal "$(git -C mnt ls-files notes | xargs)" \
        "notes/a_LOCAL_copy2.json notes/crlf.json notes/renew.json"
    git -C mnt cat-file blob HEAD:notes/crlf.json | cmp - mnt/notes/crlf.json
}

@test "paths and URLs are text, and no identity is needed" {
    # shellcheck disable=SC2016 # nothing may expand it
    local odd='-a b'\''c"$(touch ran)%A'
    printf '[user]\nuseConfigOnly = true\n' >"$GIT_CONFIG_GLOBAL"
    mkdir "./$odd bin"
    cp "$ENTRYFS" "./$odd bin/entryfs"
    git init --quiet --bare "./$odd.git"
    machine "$SCRATCH/$odd" entryfs.json
    edit "./$odd/notes/renew.json" '.tags += ["odd"]'
    edit mnt/notes/renew.json '.tags += ["plain"]'

    run -0 entryfs git-setup mnt "$odd.git"
    assert_contains "$output" "git had no identity"
    git -C mnt push --quiet
    GIT_DIR=$SCRATCH/elsewhere timeout 60 "./$odd bin/entryfs" git-setup -- "$odd" "$odd.git"
    assert_equal "$(field "./$odd/notes/renew.json" .tags)" '["ops","odd","plain"]'
    assert_equal "$(git -C "./$odd" remote get-url origin)" "$SCRATCH/$odd.git"
    assert_equal "$(find . -name ran -o -name elsewhere)" ""
}

@test "it follows a default branch of another name, keeps both sides, and can run again" {
    remote_with trunk
    git -C seed push --quiet ../remote.git trunk:main
    entryfs git-setup mnt remote.git
    assert_equal "$(stored mnt '[.notes[].id]')" '["renew","far"]'
    local head
    head=$(git -C mnt rev-parse HEAD)
    entryfs git-setup mnt remote.git
    git -C mnt push --quiet
    assert_equal "$(git -C remote.git rev-parse trunk)" "$head"
    assert_clean mnt
}

@test "it follows the only branch where the default one does not exist" {
    remote_with side
    entryfs git-setup mnt remote.git
    assert_equal "$(git -C mnt rev-parse --abbrev-ref HEAD '@{upstream}' | xargs)" \
        "side origin/side"
    assert_equal "$(stored mnt '[.notes[].id]')" '["renew","far"]'
}

@test "an entry that differs on the two sides is a conflict, which a second run leaves alone" {
    remote_with trunk
    field mnt/notes/renew.json '.id = "far" | .title = "near"' >mnt/notes/far.json
    run -1 entryfs git-setup mnt remote.git
    assert_contains "$output" "Merge conflict in notes/far.json"
    run -1 entryfs git-setup mnt remote.git
    assert_contains "$output" "a merge is unfinished"
    assert_equal "$(git -C mnt status --porcelain)" "AA notes/far.json"
    assert_equal "$(stored mnt '.notes[1].title')" near
}

@test "a wrong URL or directory is refused with the next step" {
    run -1 entryfs git-setup mnt missing.git
    assert_contains "$output" "entryfs: $SCRATCH/mnt: git ls-remote failed; check the URL"
    git init --quiet --bare one.git
    git init --quiet --bare two.git
    entryfs git-setup mnt one.git
    run -1 entryfs git-setup mnt two.git
    assert_contains "$output" "'origin' has another URL"
    run -2 entryfs git-setup mnt ""

    mkdir plain
    sample_copy entryfs.json unmounted.json
    run -1 entryfs git-setup plain
    assert_contains "$output" "nothing is mounted"
    run -1 entryfs git-setup unmounted.json
    assert_contains "$output" "unmounted.json: it is not mounted"
    [[ ! -e plain/.git && ! -e .git ]]
    run -1 timeout 60 env PATH="$SCRATCH/plain" "$ENTRYFS" git-setup mnt
    assert_contains "$output" "git is missing"
}

@test "git diff shows a changed message line by line" {
    entryfs git-setup mnt
    save mnt/notes/long.json '{"id": "long", "title": "Long", "content": "one\ntwo\u000AC:\\new\nfour"}'
    commit_all mnt
    sed -i s/two/2/ mnt/notes/long.json
    assert_equal "$(git -C mnt diff | grep $'^[-+ ]\t' | head -n 3)" $'-\ttwo\n+\t2\n \tC:\\\\new'
}
