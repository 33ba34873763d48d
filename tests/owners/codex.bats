#!/usr/bin/env bats
# The real Codex resumes what a mount has edited and moved, and so do its forks.

load owners

# shellcheck disable=SC2034 # read by owners.bash
STORE=.codex/sessions

configure() {
    cat >"$MACHINE/home/.codex/config.toml" <<END
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
otel.exporter = "none"
otel.metrics_exporter = "none"

[model_providers.mock]
name = "mock"
base_url = "$MODEL_URL/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
END
}

codex() {
    isolated MOCK_KEY=mock node "$MODULES/@openai/codex/bin/codex.js" "$@"
}

start() {
    codex exec --skip-git-repo-check "$1"
}

resume() {
    codex exec --skip-git-repo-check resume "$1" "$2"
}

resume_latest() {
    codex exec --skip-git-repo-check resume --last "$1"
}

# request METHOD PARAMETERS
request() {
    isolated MOCK_KEY=mock node "$BATS_TEST_DIRNAME/codex_request.mjs" \
        "$MODULES/@openai/codex/bin/codex.js" "$@"
}

@test "Codex resumes what was saved during a turn, edited as Markdown and moved" {
    edit_and_move
    machine first
    # Its database finds the turn after an edit that has moved every offset.
    edit_page "$ID" 's/Heron Bay\?/"Heron Bay?" . " Really." x 2000/e'
    machine_sync
    resume "$ID" 'One more.'
    assert_sent 'Really. Really.' 'One more.'
    assert_contains "$(request thread/turns/list "{\"threadId\": \"$ID\"}")" 'One more.'
}

@test "a fork outlasts a shorter text in its source, and a longer one is refused by its name" {
    start_mounted
    local fork file=$MOUNT/conversations/$ID.json databases
    fork=$(request thread/fork "{\"threadId\": \"$ID\"}" | jq --raw-output .thread.id)
    await shows "$fork" history_base
    databases=$(cat "$MACHINE"/home/.codex/*.sqlite | cksum)

    run ! edit_json "$file" '(.records[].payload.content[]?.text) += " And more."'
    assert_contains "$(entryfs status "$MOUNT")" "$fork"
    edit_page "$ID" 's/^When is high water at Marrow Quay\?/When?/m'
    machine_sync
    assert_contains "$(entryfs status "$MOUNT")" thread_history_1.sqlite
    assert_equal "$(cat "$MACHINE"/home/.codex/*.sqlite | cksum)" "$databases"
    resume "$fork" 'And low water?'
    assert_sent 'When?' 06:12 'And low water?'
    await shows "$fork" 'And low water?'

    machine second
    machine_mount
    cp "$SCRATCH"/first/mnt/conversations/*.json "$MOUNT/conversations/"
    machine_sync
    resume "$fork" 'Still there?'
    assert_sent 'When?' 06:12 'And low water?' 'Still there?'
}

@test "Codex resumes a sample whose turns were removed and added" {
    rework_sample codex 01a292ae-c903-7b81-9a1a-ec072ce277a7
}
