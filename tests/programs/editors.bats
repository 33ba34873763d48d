#!/usr/bin/env bats
# The tool matrix: real programs save good and bad text over an entry.
#
# A row names its driver in editors.bash, and says whether the tool reports or hides the refusal of
# each kind of bad text. A tool hides what is refused at a call whose result it ignores. The page
# docs/editing.md must name the same tools.
# shellcheck disable=SC2153

load common
load editors

teardown() {
    terminal_stop
    common_teardown
}

#                                          driver          malformed mistyped truncated
@test "bash echo >"               { matrix bash_echo       reports   reports  hides; }
@test "bash printf >>"            { matrix bash_append     reports   reports  hides; }
@test "bash cat >"                { matrix bash_cat        reports   reports  reports; }
@test "dash cat >"                { matrix dash_cat        reports   reports  hides; }
@test "dash { echo; cat; echo; } >" { matrix dash_group    reports   reports  hides; }
@test "tee"                       { matrix tee             reports   reports  reports; }
@test "cp"                        { matrix cp              reports   reports  reports; }
@test "cp -a"                     { matrix cp_archive      reports   reports  reports; }
@test "sponge"                    { matrix sponge          reports   reports  reports; }
@test "sponge, TMPDIR in the mount" { matrix sponge_rename reports   reports  reports; }
@test "Python open"               { matrix python          reports   reports  reports; }
@test "Python os.replace"         { matrix python_replace  reports   reports  reports; }
@test "Node writeFile"            { matrix node            reports   reports  reports; }
@test "Node truncate, write, sync" { matrix node_truncate  reports   reports  reports; }
@test "mv from another filesystem" { matrix mv             reports   reports  reports; }
@test "mv -b"                     { matrix mv_backup       reports   reports  reports; }
@test "install"                   { matrix install         reports   reports  reports; }
@test "sed -i"                    { matrix sed             reports   reports  reports; }
@test "sed -i.bak"                { matrix sed_backup      reports   reports  reports; }
@test "perl -i"                   { matrix perl            reports   reports  reports; }
@test "gio save"                  { matrix gio             reports   reports  reports; }
@test "rsync -a"                  { matrix rsync           reports   reports  reports; }
@test "rsync -b"                  { matrix rsync_backup    reports   reports  reports; }
@test "rsync --inplace"           { matrix rsync_inplace   reports   reports  reports; }
@test "unison"                    { matrix unison          reports   reports  reports; }
@test "git checkout"              { matrix git             reports   reports  hides; }
@test "ed"                        { matrix ed              reports   reports  reports; }
@test "vim"                       { matrix vim             reports   reports  reports; }
@test "vim, backupcopy=yes"       { matrix vim_copy        reports   reports  reports; }
@test "nvim"                      { matrix nvim            reports   reports  reports; }
@test "nano"                      { matrix nano            reports   reports  reports; }
@test "emacs"                     { matrix emacs           reports   reports  reports; }
@test "micro"                     { matrix micro           reports   reports  reports; }

# In the middle of its collection, so that a lost position shows.
NAME=debug-1.json
MESSAGE='"Ruled out DNS"'

# matrix DRIVER MALFORMED MISTYPED TRUNCATED
#
# An editor is started afresh for each refusal, since its first save can differ from later ones,
# and has to save good text after it.
matrix() {
    local kind
    DRIVER=$1 EDITS=0 SAVES=0
    shift
    mount_sample entryfs.json
    ENTRY=$SCRATCH/mnt/checkpoints/$NAME SOURCE=$SCRATCH/source/$NAME
    export TMPDIR=$SCRATCH/tmp
    mkdir source tmp
    timeout 30 cat "$ENTRY" >original.json
    cp original.json expected-entry.json
    cp store.json expected-store.json

    tool_open
    edit_lands
    edit_lands
    tool_close
    for kind in malformed mistyped truncated; do
        tool_open
        edit_is_refused "$kind" "$1"
        if tool_is_editor || [[ $kind == truncated ]]; then
            edit_lands
        fi
        tool_close
        shift
    done
    if tool_is_editor; then
        assert_state
    fi
}

# source_write SED_ARGUMENT...: the next text to save. Its mtime tells rsync that it is new.
source_write() {
    sed "$@" original.json >"$SOURCE"
    touch -d "@$((1700000000 + 10 * ++EDITS))" "$SOURCE"
}

edit_lands() {
    local change="s/$MESSAGE/\"Edit $((++SAVES))\"/"
    echo "saving good text $SAVES"
    source_write "$change"
    cp "$SOURCE" expected-entry.json
    sed "$change" "$SAMPLES_DIR/entryfs.json" >expected-store.json
    local refusals=${REFUSALS:-0}
    tool_save
    assert_equal "$OUTCOME" saved
    assert_state
    assert_equal "$REFUSALS" "$refusals"
}

# edit_is_refused KIND reports|hides
edit_is_refused() {
    local refusals=$REFUSALS reason wanted=failed kept=100
    echo "saving $1 text"
    case $1 in
    malformed) source_write "s/$MESSAGE,/\"No comma\"/" && reason=7:3: ;;
    mistyped) source_write "s/$MESSAGE/42/" && reason=6:14: ;;
    truncated) source_write -n "s/$MESSAGE/\"Cut short\"/; 1,7p" && reason='cut off' ;;
    esac
    [[ $2 == reports ]] || wanted=saved
    tool_save
    assert_equal "$OUTCOME" "$wanted"
    assert_state
    ((REFUSALS > refusals))
    assert_contains "$REASON" "$reason"
    # A shell writes line by line, and stops after the one that fails.
    case $DRIVER/$1 in
    bash_echo/malformed | bash_append/malformed | dash_group/malformed) kept=7 ;;
    esac
    assert_equal "$(timeout 30 head -n "$kept" "mnt/$REFUSED")" "$(head -n "$kept" "$SOURCE")"
}

# Each good save so far was one commit and left one version, and nothing else changed the store.
assert_state() {
    timeout 30 entryfs sync mnt
    await status_read
    timeout 30 diff expected-entry.json "$ENTRY"
    diff expected-store.json store.json
    assert_equal "$COMMITS commits, $TRASHED in the trash" "$SAVES commits, 0 in the trash"
    shopt -s nullglob
    local versions=(mnt/.history/*/*/*)
    assert_equal "${#versions[@]} versions" "$SAVES versions"
}
