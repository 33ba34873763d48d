# Reading the manual, for the tests that hold it to the program.

DOCS=$BATS_TEST_DIRNAME/../../docs

# page_blocks PAGE LANGUAGE [LABEL]: the lines of the page's code blocks in that language, without
# the indent of their fences. With a label, only the block that follows `<!-- recipe: LABEL -->`.
# Fails if there are none.
page_blocks() {
    awk -v language="$2" -v label="${3:+<!-- recipe: $3 -->}" '
        match($0, /^ *```/) {
            is_open = !is_open
            indent = RLENGTH - 3
            wanted = is_open && substr($0, RLENGTH + 1) == language && (!label || before == label)
            next
        }
        { before = $0 }
        wanted { print substr($0, indent + 1) }' "$DOCS/$1" | grep .
}

# page_section PAGE HEADING: from a second-level heading to the next.
page_section() {
    sed -n "/^## $2\$/,/^## /p" "$DOCS/$1" | grep .
}

# page_examples_run PAGE: runs the console examples in mnt, and compares what they print.
page_examples_run() {
    local line
    page_blocks "$1" console >expected
    grep -q '^\$ ' expected
    while IFS= read -r line; do
        [[ $line == '$ '* ]] || continue
        echo "$line"
        (cd mnt && timeout 30 bash -c "${line#'$ '}" 2>&1 </dev/null) || true
    done <expected | sed 's/^bash: line 1:/bash:/; /^$/d' >actual
    diff expected actual
}
