#!/usr/bin/env bats
# Importing the next export into a store whose entries have been edited or purged.

load common
load transfer

CHAT=mnt/conversations/c.json
KEY=sk-4f9a1c2e77

# export_of FORMAT TEXT...: a chat "c" with these messages, m0 onwards. A longer one is newer.
export_of() {
    jq -n --arg format "$1" '$ARGS.positional as $texts | ($texts | length) as $n |
        [range($n) | {id: "m\(.)", text: $texts[.], parent: (if . > 0 then "m\(. - 1)" else null end),
            children: [select(. + 1 < $n) | "m\(. + 1)"]}] |
        [if $format == "chatgpt" then
            {id: "c", title: "Theirs", update_time: (1700000000 + $n), current_node: .[-1].id,
             mapping: map({key: .id, value: {id, parent, children,
                message: {author: {role: "user"}, content: {parts: [.text]}}}}) | from_entries}
        else
            {uuid: "c", name: "Theirs", updated_at: (1700000000 + $n | todate),
             chat_messages: map({uuid: .id, sender: "human", text, parent_message_uuid: .parent})}
        end]' --args "${@:2}"
}

# begin FORMAT TEXT...: imports that into a new store.json, and mounts it.
begin() {
    export_of "$@" >first.json
    efs import store.json first.json
    mount_store store.json mnt
}

# edit FILTER [FILE]
edit() {
    local text
    text=$(jq "$1" "${2:-$CHAT}") && printf '%s\n' "$text" >"${2:-$CHAT}"
}

# says TEXTS: the chat's messages are these, from the last one up through the parents.
# shellcheck disable=SC2016
says() {
    efs sync store.json
    holds "\"$1\"" '.[0] | (.current_node // .chat_messages[-1].uuid) as $last |
        (.mapping // (.chat_messages | INDEX(.uuid))) as $all |
        [$all[$last] | recurse($all[.parent // .parent_message_uuid // empty]; . != null) |
            .text // .message.content.parts[0]] | reverse | join("|")' store.json
}

# imports EXPECTED ARGUMENT...: a dry run and then the import report [added, updated, merged, fields].
imports() {
    efs sync store.json
    cp store.json before.json
    efs import store.json "${@:2}" --json --dry-run >dry.json
    cmp store.json before.json
    efs import store.json "${@:2}" --json >done.json
    holds "$(jq -c '.dry_run = true' done.json)" . dry.json
    holds "$1" '[.added, .updated, .merged, [.conflicts[].fields[]]]' done.json
}

conflicts() {
    efs status store.json --json | jq -r '[.conflicts[].name] | join(" ")'
}

# is_gone TEXT: from the store and its state.
is_gone() {
    assert_equal "$(grep -rlaF "$1" store.json store.json.entryfs)" ''
}

# state_age: unmounts, and takes out of the state what an older entryfs did not record.
state_age() {
    require sqlite3
    mount_stop
    sqlite3 store.json.entryfs/state.db 'DELETE FROM imported; DELETE FROM purged'
}

chatgpt_edit() {
    edit '.title = "Mine" | .tags = ["boat"]'
    edit '.mapping.m0.message.content.parts[0] |= sub("teh"; "the")'
    edit 'del(.mapping.m2) | .mapping.m1.children = [] | .current_node = "m1"'
}

chatgpt_is_merged() {
    export_of chatgpt 'teh tide' two private four >next.json
    imports '[0,1,1,[]]' next.json
    says 'the tide|two|four'
    holds '["Mine",["boat"],1700000004,["m3"]]' \
        '.[0] | [.title, .tags, .update_time, .mapping.m1.children]' store.json
}

@test "edits of a ChatGPT chat stay through several exports, mounted and not" {
    begin chatgpt 'teh tide' two private
    chatgpt_edit
    chatgpt_is_merged
    assert_equal "$(jq -r .current_node $CHAT)" m3
    jq --sort-keys . next.json >sorted.json
    imports '[0,0,0,[]]' next.json first.json sorted.json
    mount_stop
    export_of chatgpt 'teh tide' changed private four five >last.json
    prints $'Added 0, updated 1, skipped 0.\nMerged 1 entry with what you had.' \
        import store.json last.json
    says 'the tide|changed|four|five'
    assert_equal "$(conflicts)" ''
    imports '[0,1,0,[]]' last.json --replace
    holds "$(jq -c . last.json)" . store.json
}

@test "edits of a Claude chat stay, and a reply to a deleted message follows the one before" {
    begin claude one 'teh tide' private
    edit '.name = "Mine" | .chat_messages[1].text = "the tide" | del(.chat_messages[2])'
    export_of claude one 'teh tide' private four >next.json
    imports '[0,1,1,[]]' next.json
    says 'one|the tide|four'
    holds '["Mine",3]' '.[0] | [.name, (.chat_messages | length)]' store.json
}

@test "a LibreChat chat whose last message was deleted takes the replies to it" {
    efs import store.json "$SAMPLES_DIR/librechat.json"
    mount_store store.json mnt
    edit '.title = "Mine" | del(.messages[1])' mnt/conversations/c1.json
    jq '.[0].messages += [{messageId: "m3", parentMessageId: "m2", text: "Which?",
        createdAt: "2026-07-02T10:00:00Z"}]' "$SAMPLES_DIR/librechat.json" >next.json
    imports '[0,1,1,[]]' next.json
    holds '["Mine","m1","m3","m1"]' \
        '.[0] | [.title, .messages[].messageId, .messages[1].parentMessageId]' store.json
}

@test "the base outlasts a long history and a vacuum, which leaves none of its text" {
    begin chatgpt 'teh tide' two private
    chatgpt_edit
    for count in {1..22}; do
        sed -i "s/\"boat[0-9]*\"/\"boat$count\"/" $CHAT
    done
    edit '.tags = ["boat"]'
    efs vacuum mnt --backups
    efs vacuum mnt
    is_gone private
    chatgpt_is_merged
}

@test "an export that was mounted as it came is merged too" {
    export_of chatgpt 'teh tide' two private >store.json
    mount_store store.json mnt
    chatgpt_edit
    efs vacuum mnt
    chatgpt_is_merged
}

@test "without a recorded base, the history gives one" {
    begin chatgpt 'teh tide'
    export_of chatgpt 'teh tide' two private >second.json
    efs import mnt second.json
    chatgpt_edit
    state_age
    chatgpt_is_merged
}

@test "an edit made in the store file stands, as a conflict" {
    begin chatgpt one
    mount_stop
    sed -i s/Theirs/Mine/ store.json
    export_of chatgpt one two >next.json
    imports '[0,1,1,[".title"]]' next.json
    says 'one|two'
    holds '"Mine"' '.[0].title' store.json
}

@test "a conflict is named once, listed, and settled either way" {
    begin chatgpt one
    edit '.title = "Mine" | .tags = ["boat"]'
    export_of chatgpt one two | sed s/Theirs/Renamed/ >next.json
    run -0 efs import mnt next.json
    assert_contains "$output" 'Conflict: conversations/c.json in .title'
    holds '"Mine"' .title $CHAT
    says 'one|two'
    imports '[0,0,0,[]]' next.json
    assert_equal "$(conflicts)" c.json
    efs resolve mnt c --theirs
    holds '["Renamed",["boat"]]' '[.title, .tags]' $CHAT

    edit '.title = "Mine again"'
    export_of chatgpt one two three >last.json
    imports '[0,1,1,[".title"]]' last.json
    efs resolve mnt c --ours
    holds '"Mine again"' .title $CHAT
    assert_equal "$(conflicts)" ''
}

@test "settling a conflict late changes only what was disputed" {
    begin chatgpt one two
    edit '.title = "Mine" | .tags = ["boat"] | del(.mapping.m1) | .mapping.m0.children = [] |
        .current_node = "m0"'
    export_of chatgpt one 2 three | sed s/Theirs/Renamed/ >next.json
    export_of chatgpt one 2 three four | sed s/Theirs/Renamed/ >last.json
    efs import mnt next.json
    imports '[0,1,1,[]]' last.json
    says 'one|three|four'
    efs resolve mnt c --theirs
    says 'one|2|three|four'
    holds '["Renamed",["boat"],["m1"]]' '[.title, .tags, .mapping.m0.children]' $CHAT
}

@test "a copy with your edits does not become the base" {
    begin chatgpt one
    edit '.title = "Mine"'
    imports '[0,0,0,[]]' store.json
    jq '.tags = ["boat"]' $CHAT >copy.json
    imports '[0,1,0,[]]' copy.json
    export_of chatgpt one two >next.json
    imports '[0,1,1,[]]' next.json
    holds '["Mine",["boat"]]' '[.title, .tags]' $CHAT
}

@test "an import that was taken back can be made again" {
    begin chatgpt 'teh tide' two private
    chatgpt_edit
    efs backup mnt --name before
    chatgpt_is_merged
    efs restore mnt before
    chatgpt_is_merged
}

@test "under nomerge the newer entry wins whole" {
    export_of chatgpt one >store.json
    mount_store store.json mnt nomerge
    edit '.title = "Mine"'
    export_of chatgpt one two >next.json
    imports '[0,1,0,[]]' next.json
    holds '"Theirs"' .title $CHAT
}

@test "purged text stays replaced in old messages, new ones and new chats" {
    begin chatgpt "use $KEY" "not $KEY"
    efs purge mnt <<<$KEY
    imports '[0,0,0,[]]' first.json
    edit 'del(.mapping.m1) | .mapping.m0.children = [] | .current_node = "m0"'
    export_of chatgpt "use $KEY" "not $KEY" "{\"key\": \"$KEY\"}" |
        jq '. + [.[0] | .id = "other"]' | sed '0,/sk-4/s//\\u0073k-4/' >next.json
    imports '[1,1,1,[]]' next.json
    holds 2 .purged done.json
    says 'use [REDACTED]|{\"key\": \"[REDACTED]\"}'
    mount_stop
    imports '[0,1,0,[]]' next.json --replace
    is_gone "${KEY#s}"

    prints 'Imports will no longer replace this text.' purge store.json --forget <<<$KEY
    imports '[0,2,0,[]]' next.json --replace
    grep -q $KEY store.json
}

@test "a purge cleans the base of an edited entry" {
    begin claude one "use $KEY"
    edit 'del(.chat_messages[1])'
    efs purge mnt <<<$KEY
    is_gone $KEY
    export_of claude one "use $KEY" three >next.json
    imports '[0,1,1,[]]' next.json
    says 'one|three'
    is_gone $KEY
}

@test "a purge that left no hash is recognised by its marker" {
    begin chatgpt "use $KEY or $KEY, then" '[REDACTED]'
    efs purge mnt <<<$KEY
    state_age
    export_of chatgpt "use $KEY or $KEY, then" 'other words' "$KEY again" >next.json
    imports '[0,1,0,[]]' next.json
    says 'use [REDACTED] or [REDACTED], then|other words|[REDACTED] again'
    export_of chatgpt $KEY | jq '.[0].id = "other"' >other.json
    imports '[1,0,0,[]]' other.json
    is_gone $KEY
}

# entity OBSERVATION...
entity() {
    jq -cn '{type: "entity", name: "a", entityType: "t", observations: $ARGS.positional}' --args "$@"
}

@test "observations join, and removed ones stay removed" {
    entity own >store.json
    entity x y >here.jsonl
    entity z >there.jsonl
    imports '[0,1,1,[]]' here.jsonl there.jsonl
    holds '["own","x","y","z"]' .observations store.json
    imports '[0,0,0,[]]' there.jsonl here.jsonl
    # As the server does, while entryfs is not running.
    entity own y z new >store.json
    efs vacuum store.json
    entity z w >there.jsonl
    imports '[0,1,1,[]]' there.jsonl
    imports '[0,0,0,[]]' here.jsonl
    holds '["own","y","z","new","w"]' .observations store.json
    imports '[0,1,0,[]]' here.jsonl --replace
    holds '["x","y"]' .observations store.json
}
