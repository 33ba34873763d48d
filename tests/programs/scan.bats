#!/usr/bin/env bats
# scan, purge --found, and git-setup's warning. The tokens are made at run time.

load common
load transfer

setup() {
    common_setup
    require jq
    BODY=$(sha256sum <<<one | head -c 36)
    TOKEN=gh$(printf p)_$BODY
}

# places TARGET: those of the first secret.
places() {
    efs scan "$1" --json | jq -r '.secrets[0].places[]'
}

# leak_round_trip STORE: the token is found, masked, and then gone from the store and its state.
leak_round_trip() {
    run -1 efs scan "$1"
    assert_contains "$output" "github-token ${TOKEN:0:4}********${TOKEN: -4}"
    efs backup "$1"
    run -0 efs purge "$1" --found
    [[ $output != *"$BODY"* ]]
    prints "Found no likely secret." scan "$1"
    run -1 grep -r "$BODY" "$1" "$1.entryfs"
}

@test "the samples are clean, and scanning writes nothing" {
    local row
    for row in "${SAMPLES[@]}"; do
        sample_copy "${row%:*}" "${row%:*}"
        prints "Found no likely secret." scan "${row%:*}"
        [[ ! -e ${row%:*}.entryfs ]]
    done
}

@test "a secret is found in every copy, and purge --found cleans them all" {
    require zip
    mount_sample entryfs.json
    printf '{"title": "a\\n\\u0067%s"}' "${TOKEN:1}" >mnt/notes/edited.json
    echo "{\"title\": \"$TOKEN\"}" | tee mnt/notes/gone.json >"mnt/notes/$TOKEN.json"
    efs backup mnt --name early
    echo '{"title": "clean"}' >mnt/notes/edited.json
    rm mnt/notes/gone.json
    run ! tee mnt/notes/bad.json <<<"{\"title\": [\"$TOKEN\"]}"
    echo "$TOKEN" >env.txt
    echo '{"title": "zipped"}' >zipped.json
    zip -q files.zip env.txt zipped.json
    efs import mnt files.zip
    local place
    for place in 'notes/[MASKED].json' .trash/notes/gone.json .history/notes/edited/ .rejected/ \
        .backups/early/notes/edited.json .attachments/; do
        assert_contains "$(places mnt)" "$place"
    done
    places mnt | grep -v MASKED | (cd mnt && xargs -d '\n' grep -L "$BODY") | cmp - /dev/null
    run -1 efs scan mnt --json
    [[ $output != *"$BODY"* ]]

    run -0 efs purge mnt --found --dry-run
    run -1 efs scan mnt
    run -0 efs purge mnt --found
    [[ $output != *"$BODY"* ]]
    prints "Found no likely secret." scan mnt
    run -1 grep -r -D skip "$BODY" store.json store.json.entryfs
    refuses 2 "exclude each other" purge mnt --found --forget
}

@test "a weak password goes only from its URL" {
    jq -n --arg token "$TOKEN" '[{id: 1, a: ("postgres:/" + "/postgres:postgres@db"), b: "postgres",
        c: ("https:/" + "/me:\($token)@host")}]' >store.json
    run -1 efs scan store.json --json
    assert_equal "$(jq -c '[.secrets[].kind]' <<<"$output")" '["github-token","url-password"]'
    efs purge store.json --found
    holds '["postgres:[REDACTED]@db","postgres","https://me:[REDACTED]@host"]' '.[0] | [.a, .b, .c]' store.json
}

@test "a directory of conversations is scanned and purged" {
    mkdir logs
    jq -nc --arg token "$TOKEN" '{n: 1}, {output: ({key: "a\n\($token)"} | tojson)}' >logs/a.jsonl
    efs sync -o format=directory logs
    leak_round_trip logs
}

@test "a database is scanned and purged" {
    require sqlite3
    sqlite3 store.db <"$SAMPLES_DIR/forge-db.sql"
    mount_store store.db mnt
    local file
    file=$(find mnt/checkpoints -type f | head -n 1)
    jq --arg token "$TOKEN" '.name = $token' "$file" >edited.json
    cp edited.json "$file"
    mount_stop
    leak_round_trip store.db
}

@test "git-setup warns of secrets in the entries" {
    require git
    mount_sample entryfs.json
    run -0 efs git-setup mnt
    [[ $output != *secret* ]]
    echo "{\"title\": \"$TOKEN\"}" >mnt/notes/key.json
    run -0 efs git-setup mnt
    assert_contains "$output" "the entries hold 1 likely secret"
}
