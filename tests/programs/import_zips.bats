#!/usr/bin/env bats
# Exports that come as zips inside zips or directories, and the limits on those.

load common
load transfer

setup() {
    common_setup
    require zip
    sample_copy claude.json conversations.json
}

CLAUDE_MADE=$'Created chats.json in the format claude.\nAdded 2, updated 0, skipped 0.'

# claude_export: the directory "export", as Claude's downloads make it.
claude_export() {
    mkdir export projects
    echo '{"uuid": "p1", "name": "Boat", "docs": []}' >projects/p1.json
    zip -q export/conversations-000.zip conversations.json
    zip -qr export/projects-000.zip projects
    jq -n '{version: "1.0", data_files: [{category: "conversations",
        filename: "conversations-000.zip", export_url: "https://example.org/a"}]}' \
        >export/manifest-1.json
}

# declared_size_set ZIP ESCAPES: the unpacked size in each record of the zip's own directory.
declared_size_set() {
    local offset
    LC_ALL=C grep -aboP 'PK\x01\x02' "$1" | tail -n "$(zipinfo -1 "$1" | wc -l)" | cut -d: -f1 >offsets
    while read -r offset; do
        printf %b "$2" | dd of="$1" bs=1 seek=$((offset + 24)) conv=notrunc status=none
    done <offsets
}

@test "the chats of a manifest's zips are found, and the rest is listed" {
    claude_export
    (cd export && zip -q ../export.zip ./*)
    for file in export export.zip; do
        prints "$CLAUDE_MADE" import chats.json "$file" 2>listed
        cmp chats.json conversations.json
        assert_equal "$(<listed)" "$(printf "entryfs: passed over $file/%s\n" manifest-1.json projects-000.zip)"
        rm -r chats.json chats.json.entryfs
    done
    mv export/conversations-000.zip 'export/renamed (1).ZIP'
    prints "$CLAUDE_MADE" import chats.json export
}

@test "every part is read, whether it was unpacked or not" {
    claude_export
    jq '[.[0] | .uuid = "third"]' conversations.json >export/conversations.json
    run -0 efs import chats.json export
    holds 3 length chats.json
}

@test "a manifest without its chats is refused" {
    claude_export
    rm export/conversations-000.zip
    refuses 1 'manifest-1.json: it only lists the downloads' import chats.json export
    refuses 1 'download each conversations zip' import chats.json export/manifest-1.json
    head -c 100 export/projects-000.zip >export/conversations-000.zip
    refuses 1 'conversations-000.zip: the zip is cut off' import chats.json export
    [[ ! -e chats.json ]]
}

@test "backslashes divide a member's path, and a zip of attachments stays shut" {
    mv conversations.json 'chats\conversations.json'
    echo junk | tee '__MACOSX\conversations.json' 'Activity\Files_1-files-0001.zip' >report.html
    echo '{"id": "me"}' >'chats\user.json'
    zip -q -nw 'Activity\Conversations_1-0001.zip' ./*.json
    zip -q -nw privacy.zip ./Activity* report.html
    prints "$CLAUDE_MADE"$'\nKept 1 new file in .attachments.' import chats.json - <privacy.zip 2>listed
    assert_equal "$(cut -d/ -f2- listed)" 'Activity/Conversations_1-0001.zip/chats/user.json
Activity/Files_1-files-0001.zip'
}

@test "zips that lie among JSON files are listed, and read only where there is nothing else" {
    mkdir -p notes/a/deeper
    echo '{"title": "milk"}' >notes/shop.json
    echo '{"title": "old"}' >old.json
    zip -q notes/backup.zip old.json
    echo junk >notes/broken.zip
    touch notes/{1..25}.png
    run -0 efs import new.json notes
    holds '["shop"]' '[.notes[].id]' new.json
    for name in notes/{a/deeper/,backup.zip,broken.zip,20.png} '5 more files that are not JSON'; do
        assert_contains "$output" "passed over $name"
    done
    rm notes/shop.json
    refuses 1 'notes/broken.zip: the zip is cut off' import new.json notes
    rm notes/broken.zip
    run -0 efs import new.json notes
    holds '["shop","old"]' '[.notes[].id]' new.json
}

@test "zips nest four deep, and no deeper" {
    zip -q 1.zip conversations.json
    for depth in 2 3 4 5; do
        zip -q "$depth.zip" "$((depth - 1)).zip"
    done
    refuses 1 '5.zip/4.zip/3.zip/2.zip/1.zip: it is past the limit of 4 zips' import chats.json 5.zip
    prints "$CLAUDE_MADE" import chats.json 4.zip
}

@test "inner zips are refused by the size that they declare, and held to it" {
    require zipinfo
    zip -q a.zip conversations.json
    cp a.zip b.zip
    zip -qX -n none large.zip a.zip b.zip
    cp large.zip short.zip
    declared_size_set large.zip '\0\0\0\xf0'
    refuses 1 'large.zip: the zips inside zips, unpacked, are past the limit of 4 GiB' \
        import chats.json large.zip
    declared_size_set short.zip '\x10\0\0\0'
    refuses 1 'short.zip/a.zip: ' import chats.json short.zip
}

@test "the members of all zips count together" {
    mkdir many copies
    (cd many && seq 2600 | xargs touch && zip -qX ../many.zip ./*)
    for copy in {1..100}; do
        ln many.zip "copies/$copy.zip"
    done
    refuses 1 'copies/97.zip: the zips are past the limit of 250000 members' import chats.json copies
}

@test "a zip that declares too many members is refused before they are read" {
    zip -qX -fz claims.zip conversations.json
    # The count stands 32 bytes into the ZIP64 end record, which begins 98 bytes from the end.
    printf '\0\0\0\1' | dd of=claims.zip bs=1 conv=notrunc status=none \
        seek=$(($(stat -c %s claims.zip) - 98 + 32))
    refuses 1 'claims.zip: the zips are past the limit of 250000 members' import chats.json claims.zip
}
