#!/usr/bin/env bats
# The real Claude Code resumes what a mount has edited, moved and given back.

load owners

STORE=.claude/projects

configure() {
    :
}

claude() {
    isolated ANTHROPIC_BASE_URL="$MODEL_URL" ANTHROPIC_API_KEY=mock DISABLE_TELEMETRY=1 \
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1 \
        "$MODULES/@anthropic-ai/claude-agent-sdk-$PLATFORM/claude" "$@"
}

start() {
    claude --print "$1"
}

resume() {
    claude --resume "$1" --print "$2"
}

resume_latest() {
    claude --continue --print "$1"
}

@test "Claude Code resumes what was saved during a turn, edited as Markdown and moved" {
    edit_and_move
}

@test "a session that Claude Code has cleaned up comes back from the archive, and stays" {
    local id=11eb93e3-b31e-4db5-958b-86778dcfc1bf store=$MACHINE/home/$STORE
    machine_sample claude-code
    find "$store" -mindepth 1 -exec touch --date '60 days ago' {} +
    clean_up_and_revive "$id" agent-a14f1b1e911e194cc
    [[ -e $store/-home-dev-tides/$id/subagents/agent-a14f1b1e911e194cc.meta.json ]]

    # It cleans up again, and takes only the session that is old.
    local old=$store/-home-dev-tides/ffffffff-ffff-4fff-8fff-ffffffffffff.jsonl
    echo '{"type":"custom-title","customTitle":"Bait","sessionId":"0"}' >"$old"
    touch --date '60 days ago' "$old"
    rm -f "$MACHINE/home/.claude/.last-cleanup"
    turn_begin start 'Good evening.'
    await is_gone Bait
    turn_finish
    in_store 'Low water is at'
    resume "$id" 'And the anchor?'
    assert_sent 'So far: high water' 'two half hitches' 'And the anchor?'
}

@test "Claude Code resumes a sample whose turns were removed and added" {
    rework_sample claude-code 11eb93e3-b31e-4db5-958b-86778dcfc1bf
}
