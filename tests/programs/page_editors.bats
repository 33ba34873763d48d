#!/usr/bin/env bats
# The tool matrix of editors.bats, on a Markdown page.
#
# Each tool is refused bad front matter, saves an edit, and then saves a new title. An editor saves
# once more, under the name that the page no longer has.
# shellcheck disable=SC2034

load common
load editors

teardown() {
    terminal_stop
    common_teardown
}

@test "bash echo >"               { matrix bash_echo; }
@test "bash printf >>"            { matrix bash_append; }
@test "bash cat >"                { matrix bash_cat; }
@test "dash cat >"                { matrix dash_cat; }
@test "dash { echo; cat; echo; } >" { matrix dash_group; }
@test "tee"                       { matrix tee; }
@test "cp"                        { matrix cp; }
@test "cp -a"                     { matrix cp_archive; }
@test "sponge"                    { matrix sponge; }
@test "sponge, TMPDIR in the mount" { matrix sponge_rename; }
@test "Python open"               { matrix python; }
@test "Python os.replace"         { matrix python_replace; }
@test "Node writeFile"            { matrix node; }
@test "Node truncate, write, sync" { matrix node_truncate; }
@test "mv from another filesystem" { matrix mv; }
@test "mv -b"                     { matrix mv_backup; }
@test "install"                   { matrix install; }
@test "sed -i"                    { matrix sed; }
@test "sed -i.bak"                { matrix sed_backup; }
@test "perl -i"                   { matrix perl; }
@test "gio save"                  { matrix gio; }
@test "rsync -a"                  { matrix rsync; }
@test "rsync -b"                  { matrix rsync_backup; }
@test "rsync --inplace"           { matrix rsync_inplace; }
@test "unison"                    { matrix unison; }
@test "git checkout"              { matrix git; }
@test "ed"                        { matrix ed; }
@test "vim"                       { matrix vim; }
@test "vim, backupcopy=yes"       { matrix vim_copy; }
@test "nvim"                      { matrix nvim; }
@test "nano"                      { matrix nano; }
@test "emacs"                     { matrix emacs; }
@test "micro"                     { matrix micro; }

NAME='2025-04-01 Knots for mooring.md'

# matrix DRIVER
matrix() {
    DRIVER=$1 EDITS=0 SAVES=0 READY=bowline
    mount_sample chatgpt.json
    ENTRY=$SCRATCH/mnt/.markdown/conversations/$NAME SOURCE=$SCRATCH/source/page.md
    export TMPDIR=$SCRATCH/tmp
    mkdir source tmp
    [[ $DRIVER != unison ]] || SOURCE=$SCRATCH/source/$NAME
    timeout 30 cat "$ENTRY" >original.md
    cp store.json expected-store.json

    tool_open
    edit_is_refused
    edit_lands s/bowline/hitch/
    edit_lands 's/bowline/bend/; s/Knots for mooring/Bends/'
    assert_equal "$(cd "${ENTRY%/*}" && echo 2025-04-*.md)" '2025-04-01 Bends.md'
    if tool_is_editor; then
        edit_lands 's/bowline/sheet bend/; s/Knots for mooring/Bends/'
    fi
    tool_close
    store_check
}

# source_write SED_SCRIPT: the next text to save. Its mtime tells rsync that it is new.
source_write() {
    sed "$1" original.md >"$SOURCE"
    touch -d "@$((1700000000 + 10 * ++EDITS))" "$SOURCE"
}

# Each good save so far was one commit, and changed only what it was meant to.
store_check() {
    timeout 30 entryfs sync mnt
    await status_read
    diff expected-store.json store.json
    assert_equal "$COMMITS commits, $TRASHED in the trash" "$SAVES commits, 0 in the trash"
}

edit_lands() {
    echo "saving good text $((++SAVES))"
    source_write "$1"
    sed "$1" "$SAMPLES_DIR/chatgpt.json" >expected-store.json
    tool_save
    assert_equal "$OUTCOME" saved
    store_check
}

edit_is_refused() {
    echo "saving bad text"
    source_write 's/^tags: .*/tags: [a, b/'
    tool_save
    assert_equal "$OUTCOME" failed
    store_check
    assert_contains "$REASON" "$NAME:6:7: the front matter is not YAML"
    assert_contains "$(timeout 30 cat "mnt/$REFUSED")" 'tags: [a, b'
    timeout 30 cmp original.md "$ENTRY"
}
