#!/usr/bin/env bats
# rsync into and out of a mount.

load common
load syncing

setup() {
    common_setup
    require rsync jq
    machine mnt entryfs.json
}

# settles ARGUMENT...: a run changes something, and the next one nothing.
settles() {
    local first second
    first=$(rsync --itemize-changes "$@") && second=$(rsync --itemize-changes "$@") &&
        [[ $first ]] && assert_equal "$second" ""
}

# assert_settled ARGUMENT...
assert_settled() {
    local changes
    changes=$(rsync --itemize-changes "$@") && assert_equal "$changes" ""
}

# write_notes DIRECTORY TITLE: one note in each layout, with odd modes and times.
write_notes() {
    # shellcheck disable=SC2016 # jq's variable
    local note='{title: $title, body: "Grüße", tags: [], createdAt: "2026-01-01T00:00:00Z"}'
    local make=(jq --null-input --arg title "$2")
    "${make[@]}" --compact-output --join-output --ascii-output "{id: \"minified\"} + $note" \
        >"$1/minified.json"
    "${make[@]}" --tab "{id: \"tabs\"} + $note" >"$1/tabs.json"
    "${make[@]}" "{id: \"crlf\"} + $note" | sed 's/$/\r/' >"$1/crlf.json"
    { printf '\xef\xbb\xbf' && "${make[@]}" "{id: \"bom\"} + $note"; } >"$1/bom.json"
    chmod 640 "$1/tabs.json"
    touch --date="2025-03-0${#2} 12:00:00.5" "$1"/*.json
}

@test "rsync copies the root and a collection out, and then has nothing to do" {
    local options
    for options in "" --inplace -c; do
        edit mnt/notes/renew.json ".title = \"with $options\""
        save mnt/notes/extra.json '{"title": "extra"}'
        settles -a ${options:+"$options"} mnt/ root/
        settles -a ${options:+"$options"} mnt/notes/ notes/
        rm mnt/notes/extra.json
        settles -a --delete ${options:+"$options"} mnt/ root/
        settles -a --delete ${options:+"$options"} mnt/notes/ notes/
        assert_same_files mnt root
        assert_same_files mnt/notes notes
        assert_equal "$(ls -A root)" $'checkpoints\nconversations\nnotes'
        assert_equal "$(field notes/renew.json .title)" "with $options"
        rm -r root/notes notes
    done
    rsync -a mnt/ root/
    rsync -a mnt/notes/ notes/
    mount_restart
    assert_settled -a --delete mnt/ root/
    assert_settled -ac --delete mnt/ root/
    assert_settled -a --delete mnt/notes/ notes/
}

# copies_in PART: sends every layout, with each option, to that part of the mount.
copies_in() {
    local title options
    rsync -a mnt/ source/
    rm source/notes/renew.json
    save source/notes/README.md "a side file"
    # Files grow and shrink, and the last run changes neither size nor time.
    for options in long:--no-c longest:--inplace ab:--inplace cd:-c; do
        title=${options%:*}
        write_notes source/notes "$title"
        settles -a --delete "${options#*:}" "source/$1" "mnt/$1"
        assert_same_files source mnt
        assert_equal "$(stored mnt '[.notes[] | .id + ":" + .title] | sort | join(" ")')" \
            "bom:$title crlf:$title minified:$title tabs:$title"
    done
    mount_restart
    assert_same_files source mnt
    assert_settled -a --delete "source/$1" "mnt/$1"
    assert_settled -ac --delete --inplace "source/$1" "mnt/$1"
    run -1 grep -c $'\r\\|\t\\|\xef\xbb\xbf' mnt.json
    assert_equal "$(field mnt/.trash/notes/renew.json .id)" renew
    entryfs check mnt
}

@test "rsync copies any layout into the root, and then has nothing to do" {
    copies_in ""
}

@test "rsync copies any layout into a collection, and then has nothing to do" {
    copies_in notes/
}

@test "rsync --delete empties a collection that the source lacks" {
    rsync -a --exclude=/checkpoints mnt/ source/
    settles -a --delete source/ mnt/
    assert_equal "$(stored mnt '[.checkpoints, .notes | length]')" "[0,1]"
}

@test "rsync reports an invalid file, and the entry stays" {
    local options text
    mkdir source
    for options in --no-inplace --inplace; do
        for text in '{"title": 1}' 'not JSON' '{"title": "cut'; do
            save source/renew.json "$text"
            run ! rsync -a "$options" source/ mnt/notes/
            assert_contains "$output" "Bad message"
            assert_equal "$(field mnt/notes/renew.json .title)" "Renew the certificate"
        done
    done
    assert_equal "$(ls -A mnt/notes)" renew.json
    assert_equal "$(stored mnt '[.notes[].title]')" '["Renew the certificate"]'
}
