#!/usr/bin/env bats
# Importing single chats, and entries whose id is empty.

load common
load transfer

@test "a LibreChat export becomes a conversation" {
    jq '.[0]' "$SAMPLES_DIR/librechat.json" >owls.json
    jq -c '.conversationId = "c2" | .messagesTree = .messages | del(.messages)' owls.json >tree.json
    prints $'Created chats.json in the format librechat.\nAdded 1, updated 0, skipped 0.' \
        import chats.json owls.json
    prints 'Added 1, updated 0, skipped 1.' import chats.json owls.json tree.json
    run -0 efs show chats.json conversations/c1
    assert_contains "$output" $'## user\n\nDo owls migrate?'
    assert_contains "$output" 'Some do.'
}

@test "no chat becomes an empty note" {
    jq '.[0]' "$SAMPLES_DIR/librechat.json" >librechat-chat.json
    jq '.[0]' "$SAMPLES_DIR/chatgpt.json" >chatgpt-chat.json
    echo '{"title": "Owls", "turns": [{"from": "me", "text": "Do they migrate?"}]}' >unknown.json
    for store in entryfs.json jotter.json; do
        sample_copy "$store" "$store"
        refuses 1 '(format librechat); import the file into a new' import "$store" librechat-chat.json
        refuses 1 '(format chatgpt)' import "$store" chatgpt-chat.json
        refuses 1 'cannot hold' import "$store" unknown.json
        cmp "$store" "$SAMPLES_DIR/$store"
    done
    jq '.id = "u1"' unknown.json >one.json
    efs import new.json one.json
    run -0 efs show new.json u1
    assert_contains "$output" $'## me\n\nDo they migrate?'

    echo '{"title": "Shop", "items": [{"text": "milk"}]}' >list.json
    prints 'Added 1, updated 0, skipped 0.' import entryfs.json list.json
    holds '"Shop"' '.notes[1].title' entryfs.json
}

@test "an empty id is no id" {
    for title in one two; do
        jq ".[0] | [.id = \"\" | .title = \"$title\"]" "$SAMPLES_DIR/open-webui.json" >"chat-$title.json"
        echo "[{\"id\": \"\", \"title\": \"$title\"}]" >"plain-$title.json"
    done
    for kind in chat plain; do
        efs import "$kind.json" "$kind"-{one,two}.json
        holds '["one","two"]' '[.[].title]' "$kind.json"
        prints 'Added 0, updated 0, skipped 2.' import "$kind.json" "$kind"-{two,one}.json --replace
        # A store that has an empty id itself.
        cp "$kind-one.json" "old-$kind.json"
        prints 'Added 1, updated 0, skipped 1.' import "old-$kind.json" "$kind"-{two,one}.json
    done
    holds '[16,16]' '[.[].id | length]' chat.json

    jq '[.[0] | .conversation_id = "kept" | .id = ""]' "$SAMPLES_DIR/chatgpt.json" >other.json
    efs import chatgpt.json other.json
    holds '["kept"]' '[.[].id]' chatgpt.json
}
