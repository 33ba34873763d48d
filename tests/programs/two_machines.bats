#!/usr/bin/env bats
# A laptop and a desktop that keep their stores in step through a bare repository.

load common
load syncing

setup() {
    common_setup
    git_setup_user
}

# add MACHINE ID: conversations so much alike that git could take any for a rename of another.
add() {
    save "$1/conversations/$2.json" "{
  \"content\": \"About $2.\",
  \"project\": \"$(seq --separator=" " 100)\",
  \"tags\": [\"first\"]
}"
}

# ask STORE FILTER: jq cannot read a lone surrogate, so this spells their escapes otherwise.
ask() {
    sed 's/\\u\(d[89a-f]\)/?u\1/gI' "$1" | field - "$2"
}

# exchange SAMPLE ARRAY: ARRAY is the path of the conversations in the store file.
exchange() {
    local laptop=laptop/conversations desktop=desktop/conversations name entries known
    machine laptop "$1"
    machine desktop "$1"
    git init --quiet --bare remote.git
    for name in joined fought moved twin dropped both-dropped rescued; do
        add laptop "$name"
    done
    add desktop early
    for name in laptop desktop; do
        entryfs git-setup "$name" remote.git
        git -C "$name" push --quiet
    done
    git -C laptop pull --quiet

    add laptop from-laptop
    edit "$laptop/joined.json" '.content = "[context:sea] Rewritten." | .tags += ["laptop"]'
    edit "$laptop/fought.json" '.content = "[context:laptop] Mine."'
    mv "$laptop/moved.json" "$laptop/arrived.json"
    mv "$laptop/twin.json" "$laptop/twin-renamed.json"
    rm "$laptop"/{dropped,both-dropped,rescued}.json

    add desktop from-desktop
    edit "$desktop/joined.json" '.summary = "By hand" | .tags += ["desktop"]'
    edit "$desktop/fought.json" '.content = "[context:desktop] No, mine." | .summary = "Kept"'
    edit "$desktop/rescued.json" '.summary = "Edited meanwhile"'
    mv "$desktop/twin.json" "$desktop/twin-renamed.json"
    mv "$desktop/early.json" "$desktop/late.json"
    rm "$desktop/both-dropped.json"

    commit_all laptop
    git -C laptop push --quiet
    commit_all desktop
    run -1 git -C desktop pull
    assert_equal "$(git -C desktop status --porcelain | grep -E '^(U.|.U|AA|DD)')" \
        $'UU conversations/fought.json\nUD conversations/rescued.json'
    assert_equal "$(sed -n '/^<<<<<<</,/^>>>>>>>/p' "$desktop/fought.json")" '<<<<<<< ours
  "content": "[context:desktop] No, mine.",
=======
  "content": "[context:laptop] Mine.",
>>>>>>> theirs'
    sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$desktop/fought.json"
    commit_all desktop
    git -C desktop push --quiet
    git -C laptop pull --quiet

    for name in laptop desktop; do
        mount_restart "$name"
        assert_clean "$name"
        entryfs check "$name"
    done
    assert_same_files laptop desktop
    entries=$(ask laptop.json "$2 | sort_by(.id)")
    assert_equal "$(ask desktop.json "$2 | sort_by(.id)")" "$entries"
    known=$(ask "$SAMPLES_DIR/$1" "[$2[].id]")
    assert_equal "$(field - "[.[].id] - $known | join(\" \")" <<<"$entries")" \
        "arrived fought from-desktop from-laptop joined late rescued twin-renamed"
    assert_equal "$(field "$laptop/arrived.json" '[.id, .content]')" '["arrived","About moved."]'
    assert_equal "$(field "$laptop/rescued.json" .summary)" "Edited meanwhile"
    assert_equal "$(field "$laptop/joined.json" '[.content, .summary, .tags - ["context:sea"]]')" \
        '["[context:sea] Rewritten.","By hand",["first","desktop","laptop"]]'
    assert_equal "$(field "$laptop/fought.json" '[.content, .summary]')" \
        '["[context:laptop] Mine.","Kept"]'
}

@test "two native stores end with equal entries" {
    exchange entryfs.json .conversations
}

@test "two choff stores end with equal entries, and derived fields that fit" {
    exchange choff.json .entries
    assert_equal "$(ask laptop.json '[.entries[] | .content == .choffDocument.text] | all')" true
    assert_equal "$(field laptop/conversations/joined.json .tags)" \
        '["context:sea","first","desktop","laptop"]'
    local contexts='[.tags, .choffDocument.contexts[].value]'
    assert_equal "$(field laptop/conversations/fought.json "$contexts")" \
        '[["context:laptop","first"],"laptop"]'
}
