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
    local other=$'\n\n*[not shown: 1 other branch]*'
    cp "mnt/conversations/$id.json" clean.json
    # reads FILTER EXPECTED
    reads() {
        jq "$1" clean.json >"mnt/conversations/$id.json"
        assert_equal "$(timeout 60 cat "mnt/.text/conversations/$id.md")" "$2"
        assert_equal "$(timeout 60 entryfs show mnt 8d1)" "$2"
    }
    reads . "$head$question${answer}A bowline.$other"
    reads '.current_node = (.mapping | keys_unsorted[2])' "$head$question${answer}An abandoned answer.$other"
    reads '.mapping[].parent //= .current_node' "$head$question${answer}A bowline.$other"
    reads '.mapping[.current_node].parent = "gone"' "$head${answer}A bowline.$other"
    reads '.mapping[.current_node].message.content.parts = [{content_type: "hologram"}, null]' \
        "$head$question$answer*[not shown: hologram]*$other"
    reads '.mapping[].message = null' "$head$other"
}

@test "show --full has what search finds" {
    cp "$SAMPLES_DIR/deepseek.json" .
    local word
    for word in 'seam looks' 'Either will' deepseek-reasoner; do
        run -0 entryfs search deepseek.json "\"$word\"" --paths
        [[ $(entryfs show deepseek.json 5b1e) != *"$word"* ]]
        [[ $(entryfs show deepseek.json 5b1e --full) == *"$word"* ]]
    done
}

@test "a later export adds no duplicates, and keeps the user's tags" {
    require jq
    local name list
    for name in chatgpt claude open-webui librechat deepseek gemini-takeout grok; do
        list=.
        [[ $name != grok ]] || list=.conversations
        run -0 entryfs import "$name.json" "$SAMPLES_DIR/$name.json"
        assert_equal "${lines[0]}" "Created $name.json in the format $name."
        jq "${list}[0].tags = [\"keep\"]" "$name.json" >tagged
        cat tagged >"$name.json"
        jq "${list}[0] |= (.later = true | (.. | objects) |= with_entries(
            if .key | test(\"^(update_time|updated_at|modify_time)$\")
            then .value = \"2026-09-09T00:00:00Z\" else . end))" "$SAMPLES_DIR/$name.json" >later.json
        run -0 entryfs import "$name.json" later.json
        [[ $output == 'Added 0, '* ]]
        run -0 entryfs search "$name.json" tag:keep --paths
        assert_equal "${#lines[@]}" 1
    done
}

@test "a Grok chat is named by its nested id, and can be tagged, renamed and imported alone" {
    require jq
    mount_sample grok.json
    local chat=mnt/conversations/c41d9e02-6b7f-4a38-8d15-e93a70b6c254.json
    jq '.tags = ["sails"]' "$chat" >tagged.json
    cat tagged.json >"$chat"
    assert_equal "$(ls mnt/.by/tag/sails)" '2026-01-05 Reefing.json'
    mv "$chat" mnt/conversations/reef.json
    assert_equal "$(jq -c '[.conversation.id, keys]' mnt/conversations/reef.json)" \
        '["reef",["conversation","responses","tags"]]'
    assert_equal "$(jq -r .name mnt/projects/*)" 'Passage plans'
    run -0 entryfs import alone.json tagged.json
    assert_equal "$(jq -r '.conversations[].conversation.title' alone.json)" Reefing
}

@test "check warns of a broken branch" {
    require jq
    jq '.[0] |= del(.mapping[.mapping[.current_node].parent])' "$SAMPLES_DIR/chatgpt.json" >cut.json
    run -0 entryfs check cut.json
    [[ $output == *'warning: '*'the branch is broken, since "parent" names the missing message "a170b338'* ]]
}
