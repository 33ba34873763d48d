#!/usr/bin/env bats
# A chat export, from the download to a transcript.

load common

# advice_follow EXPORT: runs the command that mounting it prints.
advice_follow() {
    mount_require
    run -1 timeout 60 entryfs mount "$1" 'my chats'
    [[ ! -e 'my chats' ]]
    timeout 60 bash -c "entryfs import ${output#*: entryfs import }" 3>&-
    assert_equal "$(jq -cs 'sort_by(.id)' 'my chats'/conversations/*)" \
        "$(jq -cs 'add | sort_by(.id)' "$SAMPLES_DIR"/chatgpt-shards/conversations-*)"
}

@test "mounting a zip prints the command that works, and that unpacks nothing" {
    require zip jq
    export TMPDIR=$HOME
    zip -qj "it's \$HOME.zip" "$SAMPLES_DIR"/chatgpt-shards/*
    advice_follow "it's \$HOME.zip"
    assert_equal "$(find . -name 'conversations*.json' -o -name user.json)" ''
}

@test "mounting a directory prints the command that works" {
    require jq
    cp -r --no-preserve=mode "$SAMPLES_DIR/chatgpt-shards" 'an export'
    advice_follow 'an export/'
}

@test "a transcript follows an edit, even one that breaks the tree" {
    require jq
    mount_sample chatgpt.json
    local id=8d116ece-1738-47d9-bd9c-172411e20b8f
    local head=$'# Knots for mooring\n\n2025-04-01 10:00 UTC'
    local question=$'\n\n## user\n\nWhich knot holds best?' answer=$'\n\n## assistant\n\n'
    cp "mnt/conversations/$id.json" clean.json
    # reads FILTER EXPECTED
    reads() {
        jq "$1" clean.json >"mnt/conversations/$id.json"
        assert_equal "$(timeout 60 cat "mnt/.text/conversations/$id.md")" "$2"
        assert_equal "$(timeout 60 entryfs show mnt 8d1)" "$2"
    }
    reads . "$head$question${answer}A bowline."
    reads '.current_node = (.mapping | keys_unsorted[2])' "$head$question${answer}An abandoned answer."
    reads '.mapping[].parent //= .current_node' "$head$question${answer}A bowline."
    reads '.mapping[.current_node].parent = "gone"' "$head${answer}A bowline."
    reads '.mapping[.current_node].message.content.parts = [{content_type: "hologram"}, null]' \
        "$head$question$answer*[not shown: hologram]*"
    reads '.mapping[].message = null' "$head"
}
