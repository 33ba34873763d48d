#!/usr/bin/env bats
# search, show and stats, on store files and on mounts.

load common

# For each sample: a query, the one file that it finds, and the first line of its transcript.
SAMPLES=(
    'entryfs.json|"OUT dns"|checkpoints/debug-1.json|# Ruled out DNS'
    'choff.json|anchor:blocker harbour|conversations/conv_1798196434233_525c6d14.json|# {state:blocked}'
    'forge.json|title:cause|checkpoints/36f675cc-81e7-4ef5-a8e2-5d940ed90475.json|# Found the cause'
    'jotter.json|CRÊPES|notes/07b2d4aa.json|# Crêpes'
    'mcp-memory.jsonl|in:relations tcp/ip|relations/Harbour gateway speaks tcp%2Fip.json|# Harbour gateway speaks tcp/ip'
    'chatgpt.json|潮|conversations/8e81973e-0bec-47b0-b898-d190f9ebdacc.json|# 潮汐の計算 / tides'
    'claude.json|varnish after:2026-05|conversations/7e62aa0a-1df9-4d78-9c65-39382b0537e6.json|# Varnish or oil'
    'open-webui.json|anchor|conversations/8cdb305f-dd2e-4609-ae36-aab0d1bc52d9.json|# Anchor sizes'
    'lowdb.json|leak|posts/2.json|# First leak'
    'fine-tuning.jsonl|starboard|entries/0029be9f7328.json|# 0029be9f7328'
)

# on_terminal COMMAND: what a terminal receives.
on_terminal() {
    script --quiet --return --command "stty cols 60; $1" /dev/null </dev/null | tr -d '\r'
}

@test "every format is searched, shown and counted without writing anything" {
    require jq
    for row in "${SAMPLES[@]}"; do
        IFS='|' read -r sample query path heading <<<"$row"
        sample_copy "$sample" store.json
        assert_equal "$(entryfs search store.json --paths "$query")" "$path"
        assert_contains "$(entryfs show store.json "$path" | head -n 1)" "$heading"
        assert_equal "$(entryfs stats store.json --json | jq -c '[.count, .size]')" \
            "[$(entryfs search store.json | wc -l),$(wc -c <store.json)]"
        cmp store.json "$SAMPLES_DIR/$sample"
        [ ! -e store.json.entryfs ]
    done
}

@test "a pipe gets four fields a line, newest first" {
    sample_copy entryfs.json store.json
    assert_equal "$(entryfs search store.json friday)" "$(printf '%s\t%s\t%s\t%s' 2026-11-03 \
        'Grüße aus Köln. The gateway certificate expires on Friday…' conversations/gateway \
        '…y certificate expires on Friday.')"
    assert_equal "$(entryfs search store.json certificate | cut -f 3)" $'notes/renew\nconversations/gateway'
}

@test "a terminal gets an excerpt, in colour unless NO_COLOR is set" {
    require script
    sample_copy entryfs.json store.json
    unset NO_COLOR
    export TERM=xterm
    assert_contains "$(on_terminal 'entryfs search store.json days')" $'Every 90 \e[1;31mdays\e[0m.'
    assert_equal "$(on_terminal 'NO_COLOR=1 entryfs search store.json days')" \
        $'2026-11-03  Renew the certificate  notes/renew\n    Every 90 days.'
}

@test "an entry's text cannot steer a terminal" {
    printf '%s' '[{"id": "a\u001b", "title": "\u001b[2J", "tags": ["\u009b1m"], "v": "x\u001b\t"}]' >store.json
    entryfs search store.json x >printed
    entryfs stats store.json >>printed
    entryfs show store.json a >>printed
    run -1 grep -c $'[\e\u009b]' printed
}

@test "a title loses its colour codes whole" {
    echo '[{"id": 1, "title": "\u001b[1;32mPASS\u001b[0m: [2m] \u001b[2"}]' >store.json
    assert_equal "$(entryfs search store.json | cut -f 2)" 'PASS: [2m] [2'
}

@test "a mistyped collection is pointed out" {
    run -1 entryfs search "$SAMPLES_DIR/jotter.json" in:note
    assert_contains "$output" 'in: names no collection of'
    assert_contains "$output" '2 in notes/'
    run -1 entryfs search "$SAMPLES_DIR/jotter.json" in:Notes/ zeppelin
    assert_equal "$output" ''
}

@test "stats lines up collections by their width on the screen" {
    echo '{"Größe": [{"id": 1}], "潮汐": [{"id": 1}]}' >store.json
    run -0 entryfs stats store.json
    assert_contains "$output" $'\nGröße             1 '
    assert_contains "$output" $'\n潮汐              1 '
}

@test "--json gives the id as stored, and null for what is missing" {
    require jq
    echo '[{"id": 7, "title": "Oil", "date": "2026-05-01"}, {"id": "a/b"}]' >store.json
    assert_equal "$(entryfs search store.json --json | jq -c '.[]')" \
        '{"id":7,"collection":"entries","name":"7.json","title":"Oil","time":"2026-05-01T00:00:00.000Z"}
{"id":"a/b","collection":"entries","name":"a%2Fb.json","title":null,"time":null}'
}

@test "arguments are joined into one query, and a dash negates" {
    sample_copy entryfs.json store.json
    assert_equal "$(entryfs search store.json --paths 'friday certificate')" conversations/gateway.json
    assert_equal "$(entryfs search store.json --paths certificate -friday)" notes/renew.json
    assert_equal "$(entryfs search store.json --paths certificate -tag:ops)" conversations/gateway.json
    run -1 entryfs search store.json '"friday certificate"'
}

@test "--limit and --offset page through the results" {
    sample_copy entryfs.json store.json
    assert_equal "$(entryfs search store.json --paths --offset 1 --limit 2)" \
        $'checkpoints/debug-2.json\ncheckpoints/debug-1.json'
    run -1 entryfs search store.json --offset 6
    assert_equal "$output" ""
}

@test "no match exits 1, and a bad query 2" {
    sample_copy entryfs.json store.json
    run -1 entryfs search store.json zeppelin --json
    assert_equal "$output" "[]"
    run -2 entryfs search store.json after:may
    assert_contains "$output" "after:may names no time; write it like 2026"
    run -2 entryfs search store.json --json --paths
    run -2 entryfs search store.json --limit many
}

@test "show takes a unique prefix, and lists the candidates of another" {
    sample_copy entryfs.json store.json
    assert_equal "$(entryfs show store.json ren)" \
        $'# Renew the certificate\n\n2026-11-03 16:00 UTC\n\nEvery 90 days.'
    run -1 --separate-stderr entryfs show store.json debug
    assert_equal "$output" ""
    assert_contains "${stderr:-}" "'debug' fits 3 entries"
    assert_contains "${stderr:-}" $'\n  checkpoints/debug-1.json  Ruled out DNS\n'
    run -1 entryfs show store.json notes/debug
    assert_contains "$output" "store.json: no entry has an id that begins with 'notes/debug'"
}

@test "show follows a link of a view" {
    mount_sample entryfs.json
    assert_equal "$(timeout 20 entryfs show mnt mnt/.search/90/*)" "$(entryfs show mnt renew)"
}

@test "what ChatGPT records of every message is not searched" {
    jq '.[].mapping[].message.metadata = {finish_details: {type: "stop"}, message_type: "next",
        model_slug: "gpt-4o", timestamp_: "absolute", note: "kept"}' \
        "$SAMPLES_DIR/chatgpt.json" >store.json
    entryfs search store.json kept
    for word in stop next gpt absolute; do
        run -1 entryfs search store.json "$word"
    done
}

@test "stats counts collections, sessions, tags, months, snapshots and the trash" {
    require jq
    sample_copy entryfs.json store.json
    entryfs compact store.json --keep-recent 2
    entryfs stats store.json --json >stats.json
    assert_equal "$(jq -c '.collections[] | [.name, .count, .oldest, .newest, .tokens]' stats.json)" \
        '["conversations",2,"2026-11-02T09:15:00.000Z","2026-11-03T14:00:00.000Z",null]
["checkpoints",2,"2026-11-03T15:01:00.000Z","2026-11-03T15:02:00.000Z",null]
["notes",1,"2026-11-03T16:00:00.000Z","2026-11-03T16:00:00.000Z",null]'
    assert_equal "$(jq -c '[.sessions, .months, [.tags[].name], .trash.count]' stats.json)" \
        '[[{"name":"debug","count":2}],[{"name":"2026-11","count":5}],["design","ops"],1]'
    assert_equal "$(jq -c .snapshots stats.json)" \
        "{\"count\":1,\"bytes\":$(wc -c <"$SAMPLES_DIR/entryfs.json")}"
}

@test "stats ranks the largest entries by their stored bytes" {
    require jq
    for size in 3 9 1 7 5 8 2; do
        printf '{"id":%d,"v":"%*s"}\n' "$size" "$size" ''
    done >store.json
    assert_equal "$(entryfs stats store.json --json | jq -c '[.bytes, [.largest[] | [.id, .bytes]]]')" \
        '[140,[[9,24],[8,23],[7,22],[5,20],[3,18]]]'
}

@test "stats totals tokens and anchors, and draws months only on a terminal" {
    require jq script
    sample_copy choff.json store.json
    assert_equal "$(entryfs stats store.json --json | jq -c '[.tokens[], .anchors[] + 0, .tags[1][]]')" \
        '[61,15.25,4,1,"context:technical",2]'
    run -0 entryfs stats store.json
    assert_contains "$output" 'Anchors    4, or 1.0 an entry'
    [[ $output != *█* ]]
    echo '[{"date": "2026-01-09"}, {"date": "2026-03-01"}, {}, {"date": "2026-03-31"}]' >store.json
    assert_equal "$(on_terminal 'entryfs stats store.json' | tail -n 3)" "By month
   2026-01       1 $(printf '█%.0s' {1..20})
   2026-03       2 $(printf '█%.0s' {1..40})"
}

@test "a store without entries has nothing to find and zero to count" {
    require jq
    echo '[]' >store.json
    run -1 entryfs search store.json
    assert_contains "$(entryfs stats store.json)" '0 entries'
    assert_equal "$(entryfs stats store.json --json | jq -c '[.count, .oldest, .largest]')" '[0,null,[]]'
}

@test "every format gives the same answers mounted, and in .search and .text" {
    require jq
    for row in "${SAMPLES[@]}"; do
        IFS='|' read -r sample query path heading <<<"$row"
        sample_copy "$sample" "$sample"
        listed=$(entryfs search "$sample" --json)
        counted=$(entryfs stats "$sample" --json)
        shown=$(entryfs show "$sample" "$path")
        mount_store "$sample" mnt
        for target in mnt "$sample"; do
            assert_equal "$(timeout 30 entryfs search "$target" --json)" "$listed"
            assert_equal "$(timeout 30 entryfs stats "$target" --json)" "$counted"
            assert_equal "$(timeout 30 entryfs show "$target" "$path")" "$shown"
            assert_equal "$(timeout 30 entryfs search "$target" --paths "$query")" "$SCRATCH/mnt/$path"
        done
        assert_equal "$(timeout 30 find "mnt/.search/${query//\//%2F}" -type l -exec realpath {} +)" \
            "$SCRATCH/mnt/$path"
        assert_equal "$(timeout 30 cat "mnt/.text/${path%.json}.md")" "$shown"
        assert_equal "$(timeout 30 find -L mnt/.by/date -type f | wc -l)" "$(jq length <<<"$listed")"
        mount_stop
    done
}
