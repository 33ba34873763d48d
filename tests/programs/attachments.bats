#!/usr/bin/env bats
# The images and files of an export: import, .attachments, pages, purge and vacuum.

load common
load transfer

PICTURE=file-8Zq4LmT2vXw9Rb3KdN7pYc
NOTES=file_00000000a1b2c3d4e5f60718293a4b5c
PAGE='mnt/.markdown/conversations/2026-05-01 Charts.md'

setup() {
    common_setup
    require zip jq
    mkdir -p export/dalle-generations
    jq -n --arg picture $PICTURE --arg notes $NOTES '[{id: "c1", title: "Charts",
        create_time: 1777593600, update_time: 1777593600, current_node: "m1",
        mapping: {m1: {id: "m1", parent: null, children: [], message: {id: "m1",
            author: {role: "user"}, content: {content_type: "multimodal_text", parts: [
                {content_type: "image_asset_pointer", asset_pointer: "file-service://\($picture)"},
                "Where is this?"]},
            metadata: {attachments: [{id: $notes, name: "notes.txt"},
                {id: "file-GoneGoneGoneGone", name: "gone.png"}]}}}}}]' >export/conversations.json
    printf '\x89PNG\r\n\x1a\n\0swordfish-1 pixels' >"export/dalle-generations/$PICTURE-a map.webp"
    echo 'the code is swordfish-1' >export/$NOTES.dat
    echo '<html>' >export/chat.html
    echo 'named by nobody' >export/stray.txt
    (cd export && zip -qr0 ../export.zip .)
}

# linked N: the path of the page's link number N.
linked() {
    echo "${PAGE%/*}/$(sed -n 's/^\[attachment.*\](\(.*\)) <!--.*/\1/p' "$PAGE" | sed -n "$1p")"
}

kept() {
    find chats.json.entryfs/attachments -maxdepth 1 -type f | wc -l
}

@test "a zip's files are kept once, and pages link to them" {
    assert_contains "$(efs import chats.json export.zip --dry-run)" "Would keep 3 new files"
    [[ ! -e chats.json.entryfs ]]
    assert_contains "$(efs import chats.json export.zip)" "Kept 3 new files"
    mount_store chats.json mnt
    [[ $(linked 1) == *.png && $(linked 2) == *.txt ]]
    cmp "$(linked 1)" export/dalle-generations/*
    cmp "$(linked 2)" export/$NOTES.dat
    grep -qxF '[attachment: gone.png] <!-- read-only -->' "$PAGE"
    run ! rm "$(linked 1)"
    assert_equal "$(efs import mnt export.zip --json | jq .attachments)" 0
    assert_equal "$(find mnt/.attachments -type f | wc -l)" 3
    sed -i 's/Where is/What is/' "$PAGE"
    grep -q 'What is this' mnt/conversations/c1.json
    assert_contains "$(efs export mnt 2>&1 >/dev/null)" ".attachments stays behind"
}

@test "a page that was read gains its links when the files come later, through the daemon" {
    efs import chats.json export/conversations.json
    mount_store chats.json mnt
    run ! grep -F .attachments "$PAGE"
    efs import mnt export.zip --dry-run
    [[ ! -e chats.json.entryfs/attachments ]]
    efs import mnt - <export.zip
    await grep -qF .attachments "$PAGE"
    cmp "$(linked 1)" export/dalle-generations/*
}

@test "a directory gives only the files that have ids" {
    assert_contains "$(efs import chats.json export 2>&1)" "passed over export/stray.txt"
    assert_equal "$(kept)" 2
}

@test "a name in a zip chooses no path, and a link is kept as a plain file" {
    mkdir -p deep/store aa/aa
    echo out >aa/aa/out.txt
    ln -s "$SCRATCH/export/chat.html" link
    zip -qy export.zip aa/aa/out.txt link
    LC_ALL=C sed -i 's,aa/aa/out,/./../out,g' export.zip
    rm -r aa link
    efs import deep/store/chats.json export.zip
    assert_equal "$(find . -name 'out*' -o -type l)" ""
    assert_equal "$(find deep -path '*/attachments/*' -printf '%f\n' |
        grep -vxE '[0-9a-f]{32}(\.[a-z]+)?')" .labels
}

@test "a damaged file is passed over by name, and a refused import keeps none" {
    sample_copy claude.json other.json
    run -1 efs import other.json export.zip
    [[ ! -e other.json.entryfs/attachments ]]
    LC_ALL=C sed -i 's/named by nobody/named by someone/; s/someone/anyone/' export.zip
    assert_contains "$(efs import chats.json export.zip 2>&1)" "stray.txt: it is damaged"
    assert_equal "$(kept)" 2
}

@test "purge cleans the files, and no import brings the secret back" {
    efs import chats.json export.zip
    mount_store chats.json mnt
    grep -q swordfish "$(linked 2)"
    assert_contains "$(efs purge mnt <<<swordfish-1)" "Cleaned .attachments/"
    assert_equal "$(<"$(linked 2)")" "the code is [REDACTED]"
    assert_equal "$(wc -c <"$(linked 1)")" "$(cat export/dalle-generations/* | wc -c)"
    echo 'swordfish-1 again' >new.txt
    zip -q export.zip new.txt
    efs import mnt export.zip
    assert_equal "$(kept)" 4
    run -1 grep -r swordfish-1 chats.json.entryfs/attachments
}

@test "vacuum --backups removes the files that no entry names" {
    efs import chats.json export.zip
    mount_store chats.json mnt
    efs vacuum mnt
    assert_equal "$(kept)" 3
    assert_contains "$(efs vacuum mnt --backups)" "Removed 1 attachment"
    cmp "$(linked 2)" export/$NOTES.dat
    rm mnt/conversations/c1.json
    efs vacuum mnt --backups
    assert_equal "$(find chats.json.entryfs/attachments -type f)" ""
}
