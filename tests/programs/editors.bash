# The drivers of the tool matrix. Each puts the text of $SOURCE into $ENTRY in its tool's own way.
#
# A command has save_DRIVER, which returns the tool's status. An editor has open_DRIVER, which
# starts it in a terminal, and fill_DRIVER, which replaces the text in its buffer.
# shellcheck disable=SC2016,SC2034,SC2153

tool_is_editor() {
    declare -F "open_$DRIVER" >/dev/null
}

tool_open() {
    if tool_is_editor; then
        "open_$DRIVER"
    fi
}

# Sets OUTCOME to what the tool told its user: saved or failed.
tool_save() {
    OUTCOME=saved
    if ! tool_is_editor; then
        "save_$DRIVER" || OUTCOME=failed
        return
    fi
    "fill_$DRIVER"
    await screen_lacks "$SAVED|$FAILED"
    keys "${SAVE_KEYS[@]}"
    await screen_has "$SAVED|$FAILED"
    if [[ $SCREEN =~ $FAILED ]]; then
        OUTCOME=failed
    fi
}

tool_close() {
    if tool_is_editor; then
        keys "${QUIT_KEYS[@]}"
        await editor_has_ended
        terminal kill-pane -t editor
    fi
}

# ---- Commands ----

tool() {
    require "$1" && timeout 60 "$@"
}

# in_shell SHELL TEXT
in_shell() {
    tool "$1" -ec "$2" "$1" "$SOURCE" "$ENTRY"
}

save_bash_echo() { in_shell bash 'echo "$(<"$1")" >"$2"'; }
save_bash_cat() { in_shell bash 'cat "$1" >"$2"'; }
save_dash_cat() { in_shell dash 'cat "$1" >"$2"'; }
save_tee() { tool tee "$ENTRY" <"$SOURCE" >/dev/null; }
save_cp() { tool cp "$SOURCE" "$ENTRY"; }
save_cp_archive() { tool cp -a "$SOURCE" "$ENTRY"; }
save_sponge() { tool sponge "$ENTRY" <"$SOURCE"; }
save_sponge_rename() { TMPDIR=${ENTRY%/*} save_sponge; }
save_install() { tool install -m 644 "$SOURCE" "$ENTRY"; }
save_sed() { tool sed -i -n "1r $SOURCE" "$ENTRY"; }
save_sed_backup() { tool sed -i.bak -n "1r $SOURCE" "$ENTRY"; }
save_perl() { TEXT=$(<"$SOURCE") tool perl -i -0777 -pe '$_ = "$ENV{TEXT}\n"' "$ENTRY"; }
save_gio() { GIO_USE_VFS=local tool gio save "$ENTRY" <"$SOURCE"; }
save_rsync() { tool rsync -a "$SOURCE" "$ENTRY"; }
save_rsync_backup() { tool rsync -ab "$SOURCE" "$ENTRY"; }

# Appending to an entry makes no JSON, so the file is emptied through the same descriptor.
save_bash_append() {
    in_shell bash '{ truncate -s 0 /dev/stdout; printf "%s\n" "$(<"$1")"; } >>"$2"'
}

# The children close the file when it is half written.
save_dash_group() {
    in_shell dash '{ echo "$(head -n 1 "$1")"; sed "1d;\$d" "$1" | cat; echo "$(tail -n 1 "$1")"; } >"$2"'
}

save_mv() {
    cp "$SOURCE" "$TMPDIR/new"
    tool mv "$TMPDIR/new" "$ENTRY"
}

save_mv_backup() {
    tool cp "$SOURCE" "$ENTRY.new"
    tool mv -b "$ENTRY.new" "$ENTRY"
}

save_python() {
    tool python3 -c 'import sys
with open(sys.argv[1], "w") as file:
    file.write(sys.stdin.read())' "$ENTRY" <"$SOURCE"
}

save_python_replace() {
    tool python3 -c 'import os, sys
with open(sys.argv[1] + ".tmp", "w") as file:
    file.write(sys.stdin.read())
os.replace(file.name, sys.argv[1])' "$ENTRY" <"$SOURCE"
}

# The calls come from a pool of threads.
save_node() {
    tool node -e 'fs.promises.writeFile(process.argv[1], fs.readFileSync(0))' "$ENTRY" <"$SOURCE"
}

save_node_truncate() {
    tool node -e 'fs.promises.open(process.argv[1], "r+").then(async file => {
        await file.truncate(0);
        await file.write(fs.readFileSync(0));
        await file.datasync();
        await file.close();
    })' "$ENTRY" <"$SOURCE"
}

# As between two machines: only the blocks that differ are written.
save_rsync_inplace() {
    tool rsync -a --inplace --no-whole-file --block-size=16 "$SOURCE" "$ENTRY"
}

save_unison() {
    tool unison "${SOURCE%/*}" "${ENTRY%/*}" -batch -terse -path "${ENTRY##*/}" \
        -force "${SOURCE%/*}"
}

save_git() {
    local path=${ENTRY#"$SCRATCH"/mnt/} blob
    [[ -d mnt/.git ]] || tool git init --quiet --template= mnt
    blob=$(tool git -C mnt hash-object -w "$SOURCE")
    tool git -C mnt update-index --add --cacheinfo "100644,$blob,$path"
    tool git -C mnt checkout -- "$path"
}

# ---- Editors ----
#
# SAVED and FAILED match what the screen says after a save. Filling must wipe that off.

# The socket's path is relative, since an absolute one can be too long.
terminal() {
    (cd "$SCRATCH" && timeout 30 tmux -f /dev/null -S tmux.socket "$@" 3>&-)
}

terminal_stop() {
    [[ -S $SCRATCH/tmux.socket ]] || return 0
    terminal capture-pane -p -t editor 2>/dev/null | cat -s
    terminal kill-server
}

# editor_start COMMAND...: returns once the editor shows the entry.
editor_start() {
    require tmux "$1"
    terminal start-server \; set -g exit-empty off \; set -g remain-on-exit on \; \
        new-session -d -s editor -x 240 -y 30 "$@" "$ENTRY"
    await screen_has "${READY:-sequence_number}"
}

editor_has_ended() {
    [[ $(terminal display-message -p -t editor '#{pane_dead}') == 1 ]]
}

keys() {
    terminal send-keys -t editor "$@"
}

screen_has() {
    SCREEN=$(terminal capture-pane -p -t editor) && [[ $SCREEN =~ $1 ]]
}

screen_lacks() {
    SCREEN=$(terminal capture-pane -p -t editor) && [[ ! $SCREEN =~ $1 ]]
}

open_ed() {
    SAVE_KEYS=(w Enter) QUIT_KEYS=(q Enter) SAVED=$'\n[0-9]+\n' FAILED='Bad message'
    READY='ed>' editor_start ed -p 'ed>'
}

fill_ed() {
    keys ,d Enter "r $SOURCE" Enter '!clear' Enter
    await screen_has $'^!\ned> *$'
}

# vi_start COMMAND...: by default no file under /tmp gets a backup, and so none is renamed away.
vi_start() {
    SAVE_KEYS=(:w Enter) QUIT_KEYS=(:q Enter) SAVED='B written' FAILED='E[0-9]+: '
    editor_start "$@" -c 'set backupskip='
}

open_vim() { vi_start vim; }
open_vim_copy() { vi_start vim -c 'set backupcopy=yes'; }
open_nvim() { vi_start nvim; }
fill_vim() { keys Enter ":silent %d | silent 0r $SOURCE | silent \$d" Enter C-l; }
fill_vim_copy() { fill_vim; }
fill_nvim() { fill_vim; }

open_nano() {
    SAVE_KEYS=(C-s) QUIT_KEYS=(C-x) SAVED='Wrote [0-9]+ lines' FAILED='Error writing'
    editor_start nano
}

fill_nano() { keys "M-\\" M-t C-r "$SOURCE" Enter; }

open_emacs() {
    SAVE_KEYS=(C-x C-s) QUIT_KEYS=(C-x C-c) SAVED='Wrote /' FAILED='Bad message'
    editor_start emacs -nw -Q
}

fill_emacs() { keys C-x h C-w C-x i "$SOURCE" Enter; }

open_micro() {
    SAVE_KEYS=(C-s) QUIT_KEYS=(C-q) SAVED='Saved /' FAILED='bad message'
    editor_start micro -clipboard internal
}

fill_micro() {
    keys C-a
    terminal load-buffer "$SOURCE" \; paste-buffer -p -t editor
}

# ---- The outcome ----

# Sets COMMITS, TRASHED and REFUSALS, and the REASON and the path REFUSED of the last one. Fails
# while a draft is open, as one may be for a moment after its program has ended.
status_read() {
    local report
    report=$(timeout 30 entryfs status --json mnt) || return
    report=${report//[$'\n\t']/}
    [[ $report =~ \"commits\":\ *([0-9]+) ]] && COMMITS=${BASH_REMATCH[1]} || return
    [[ $report =~ \"trashed\":\ *([0-9]+) ]] && TRASHED=${BASH_REMATCH[1]} || return
    [[ $report =~ \"drafts\":\ *\[\] ]] || return
    local rest=$report
    for ((REFUSALS = 0; ; REFUSALS++)); do
        [[ $rest == *'"reason":'* ]] || break
        rest=${rest#*'"reason":'}
    done
    REASON=${rest%%'"text":'*}
    [[ ! $rest =~ \"text\":\ *\"([^\"]*) ]] || REFUSED=${BASH_REMATCH[1]}
}
