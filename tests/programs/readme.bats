#!/usr/bin/env bats
# Does what the README says, as a new user would.

load common
load page

PROJECT=$(realpath "$BATS_TEST_DIRNAME/../..")

# Takes out what differs from one run to the next: the time, the home, and the shell's line numbers.
steady() {
    sed -E "s|$HOME|/home/you|g; s/^bash: line [0-9]+:/bash:/; s/20[0-9-]{8}[T-][0-9:.Z]+/TIME/g
        s/20[0-9]{2}-[0-9]{2}-[0-9]{2} /DAY /g"
}

# Types a transcript's commands into one shell on a terminal, and compares all that it shows.
replay() {
    local expected line actual
    expected=$(page_blocks ../README.md console "$1")
    while IFS= read -r line; do
        [[ $line != '$ '* ]] || printf 'echo %q\n%s\n' "$line" "${line:2}"
    done <<<"$expected" >typed
    mount_require
    actual=$(cd && NO_COLOR=1 SHELL=/bin/bash timeout 60 script --quiet --command \
        "stty cols 100; exec -a bash bash -s <'$SCRATCH/typed'" /dev/null </dev/null 3>&-)
    diff <(steady <<<"$expected") <(tr -d '\r' <<<"$actual" | grep . | steady)
}

@test "the first transcript is what a terminal shows" {
    require jq
    sample_copy entryfs.json "$HOME/memory.json"
    replay tour
}

@test "so is the one about a ChatGPT export" {
    require zip
    sample_copy chatgpt.json conversations.json
    zip --quiet "$HOME/export.zip" conversations.json
    replay chatgpt
}

@test "so is the one about an MCP memory" {
    sample_copy mcp-memory.jsonl "$HOME/memory.jsonl"
    replay memory
}

@test "the transcript about a coding agent's history is what a terminal shows" {
    mkdir "$HOME/.claude"
    cp -r --no-preserve=mode "$SAMPLES_DIR/histories/claude-code/projects" "$HOME/.claude"
    replay history
}

@test "the transcript about a checkpoint database is what a terminal shows" {
    require jq sqlite3
    sqlite3 "$HOME/checkpoints.db" <"$SAMPLES_DIR/langgraph-js.sql"
    replay database
}

@test "tools/run works from anywhere, twice, and so do the commands that it suggests" {
    local line said
    mount_require
    export XDG_RUNTIME_DIR=$SCRATCH
    timeout 200 "$PROJECT/tools/run" >/dev/null 3>&-
    said=$(timeout 200 "$PROJECT/tools/run" 3>&-)
    assert_contains "$said" "is already mounted"
    while read -r line; do
        if [[ $line == *"# refused"* ]]; then
            run -1 timeout 20 bash -c "$line"
        else
            timeout 20 bash -c "$line"
        fi
    done < <(grep '^  ' <<<"$said")
    run ! mount_answers "entryfs-example-$EUID/mnt"
    assert_equal "$(jq -r '.notes[-1].title' "entryfs-example-$EUID/store.json")" milk
}
