#!/usr/bin/env bats
# The real Gemini CLI resumes what a mount has edited, moved and given back.

load owners

STORE=.gemini/tmp

configure() {
    cat >"$MACHINE/home/.gemini/settings.json" <<END
{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
END
}

gemini() {
    isolated GOOGLE_GEMINI_BASE_URL="$MODEL_URL" GEMINI_API_KEY=mock GEMINI_CLI_NO_RELAUNCH=true \
        GEMINI_CLI_TRUST_WORKSPACE=true node "$MODULES/@google/gemini-cli/bundle/gemini.js" \
        --model mock-model "$@"
}

start() {
    gemini --prompt "$1"
}

resume() {
    gemini --resume "$1" --prompt "$2"
}

resume_latest() {
    resume latest "$1"
}

@test "Gemini CLI resumes what was saved during a turn, edited as Markdown and moved" {
    edit_and_move
}

@test "a session that Gemini CLI has cleaned up comes back from the archive, and stays" {
    local id=711e9944-013e-4485-96ff-c74fdb0c7080 store=$MACHINE/home/$STORE
    machine_sample gemini-cli
    rm "$store"/tides/checkpoint-*
    printf %s "$PROJECT" >"$store/tides/.project_root"
    find "$store/tides/chats" -type f -exec sed -i 's/"2026-/"2016-/g' {} +
    clean_up_and_revive "$id" 4b0d3472-f7b2-4c2e-a17b-81af9f432211

    # It cleans up again, and takes only the file that is bad.
    echo Bait >"$store/tides/chats/session-2016-01-01T00-00-00000000.jsonl"
    turn_begin start 'Good evening.'
    await is_gone Bait
    turn_finish
    resume "$id" 'And the anchor?'
    assert_sent 'Marrow Quay?' 'The helper says' 'And the anchor?'
}

@test "Gemini CLI resumes a sample whose turns were removed and added" {
    rework_sample gemini-cli 711e9944-013e-4485-96ff-c74fdb0c7080
}
