#!/usr/bin/env bats
# The real pi resumes what a mount has edited and moved.

load owners

# shellcheck disable=SC2034 # read by owners.bash
STORE=.pi/agent/sessions

configure() {
    cat >"$MACHINE/home/.pi/agent/models.json" <<END
{"providers": {"mock": {"baseUrl": "$MODEL_URL/v1", "apiKey": "mock", "api": "openai-completions",
                        "models": [{"id": "mock-model"}]}}}
END
}

pi() {
    isolated PI_OFFLINE=1 PI_SKIP_VERSION_CHECK=1 PI_TELEMETRY=0 \
        node "$MODULES/@earendil-works/pi-coding-agent/dist/bundle/cli.js" \
        --provider mock --model mock-model "$@"
}

start() {
    pi --print "$1"
}

resume() {
    pi --session "$1" --print "$2"
}

resume_latest() {
    pi --continue --print "$1"
}

@test "pi resumes what was saved during a turn, edited as Markdown and moved" {
    edit_and_move
}

@test "pi resumes a sample whose turns were removed and added" {
    rework_sample pi 01a292ad-eaf1-7a7c-93db-258058a10135
}
