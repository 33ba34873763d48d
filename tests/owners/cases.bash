# What every owner is put through. An owner takes seconds to start, so each run checks several things.

# edit_json FILE FILTER [TARGET]: saves what jq makes of a file. $project is this machine's.
edit_json() {
    local text
    text=$(jq --arg project "$PROJECT" "$2" "$1")
    printf '%s\n' "$text" >"${3:-$1}"
}

# page_of ID: the path of a conversation's Markdown page.
page_of() {
    grep -lE "^id: .?$1" "$MOUNT"/.markdown/conversations/*.md
}

# edit_page ID SCRIPT: saves what a Perl script makes of the page's whole text.
edit_page() {
    local page text
    page=$(page_of "$1")
    text=$(perl -0777 -pe "$2" "$page")
    printf '%s\n' "$text" >"$page"
}

shows() {
    grep -qsF -- "$2" "$MOUNT/conversations/$1.json"
}

has_conversation() {
    compgen -G "$MOUNT/conversations/*.json" >/dev/null
}

# Starts a conversation under a mount, and sets ID.
start_mounted() {
    machine_mount
    reply 'High water is at 06:12.'
    start 'When is high water at Marrow Quay?'
    await has_conversation
    ID=$(jq --raw-output .id "$MOUNT"/conversations/*.json)
    await shows "$ID" 06:12
    assert_equal "$(jq --raw-output '.title, .project' "$MOUNT/conversations/$ID.json")" \
        "When is high water at Marrow Quay?"$'\n'"$PROJECT"
}

save_during_a_turn() {
    reply 'No: it is under water.'
    turn_begin resume "$ID" 'Can we cross the causeway?'
    edit_json "$MOUNT/conversations/$ID.json" \
        'walk(if type == "string" then gsub("Marrow Quay"; "Heron Bay") else . end)
         | .title = "Tide tables"'
    shows "$ID" 'Heron Bay'
    run ! timeout 2 entryfs sync "$MACHINE/home/$STORE"
    run ! in_store 'Heron Bay'
    turn_finish
    machine_sync
    await shows "$ID" 'under water'
    assert_equal "$(jq --raw-output .title "$MOUNT/conversations/$ID.json")" 'Tide tables'

    reply 'Take the ferry at noon.'
    resume "$ID" 'What then?'
    assert_sent 'high water at Heron Bay?' 'at 06:12' 'the causeway?' 'under water' 'What then?'
    refute_sent 'Marrow Quay'
    await shows "$ID" 'ferry at noon'
}

# Changes a text, removes two turns and adds two.
edit_through_markdown() {
    # shellcheck disable=SC2016 # for Perl
    edit_page "$ID" 's/is at 06:12\./is at 07:45, by the "new" table./;
        s/^## user[^\n]*\s+Can we cross.*?under water\.\s+//ms;
        $_ .= "\n## user\n\nAnd the fare?\n\n## assistant\n\nTwo shillings.\n"'
    machine_sync
    reply 'Good sailing.'
    resume "$ID" 'Thank you.'
    assert_sent 'Heron Bay?' '07:45, by the "new" table.' 'What then?' 'ferry at noon' \
        'And the fare?' 'Two shillings.' 'Thank you.'
    refute_sent 06:12 causeway 'under water'
    await shows "$ID" 'Good sailing'
}

copy_to_second_machine() {
    local source=$MOUNT/conversations/$ID.json
    machine second
    machine_mount
    cp "$source" "$MOUNT/conversations/"
    machine_sync
    # shellcheck disable=SC2016 # for jq
    edit_json "$MOUNT/conversations/$ID.json" '.project = $project'
    machine_sync
    assert_equal "$(grep -rlF 'Good sailing' "$MACHINE/home/$STORE" | wc -l)" 1
    resume_latest 'Still there?'
    assert_sent 'Heron Bay?' 'Two shillings.' 'Good sailing.' 'Still there?'
    await shows "$ID" 'Still there?'
    assert_equal "$(jq --raw-output '.title, .project' "$MOUNT/conversations/$ID.json")" \
        "Tide tables"$'\n'"$PROJECT"
    entryfs check "$MACHINE/home/$STORE"
}

edit_and_move() {
    start_mounted
    save_during_a_turn
    edit_through_markdown
    copy_to_second_machine
}

# rework_sample OWNER ID: moves a sample to a project with an awkward path, removes a tool call and
# any compaction, and adds turns in the middle.
rework_sample() {
    machine_sample "$1"
    machine_mount
    PROJECT+="/café 🌊/$(printf 'long%.0s' {1..42})"
    mkdir -p "$PROJECT"
    # shellcheck disable=SC2016 # for jq and Perl
    {
        edit_json "$MOUNT/conversations/$2.json" '.project = $project'
        edit_page "$2" 's/^## summary.*\s+So far.*\s+//m;
            s/^## assistant.*\s+(I will read.*\s+)?.tool call.*\s+.tool result.*\s+//m;
            s/by 05:40\.\n/$&\n## user\n\nOn foot?\n\n## assistant\n\nBy bicycle.\n/'
    }
    machine_sync
    resume_latest 'And the anchor?'
    assert_sent 'Marrow Quay?' 'by 05:40.' 'On foot?' 'By bicycle.' 'And the anchor?'
    refute_sent '4.3 m' 'So far: high water'
}

is_gone() {
    ! in_store "$1"
}

# clean_up_and_revive ID SUB_AGENT_ID: the owner deletes its old sample while nothing is mounted.
clean_up_and_revive() {
    machine_sync
    turn_begin start 'Good morning.'
    await is_gone 'The helper says'
    await is_gone 'Low water is at'
    turn_finish

    machine_mount
    assert_equal "$(jq --raw-output .parent "$MOUNT/archive/$2.json")" "$1"
    assert_contains "$(entryfs search "$MOUNT" 'helper says')" "$1"
    mv "$MOUNT/archive/$1.json" "$MOUNT/conversations/"
    machine_sync
    await test -e "$MOUNT/conversations/$2.json"
}
