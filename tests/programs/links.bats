#!/usr/bin/env bats
# The manual states a fact once and links to it, so a link must lead to the right place.

load common
load page

@test "every link to a heading finds it" {
    local page links link target count=0
    for page in "$DOCS"/../README.md "$DOCS"/*.md; do
        links=$(grep -oP '\]\(\K(?!https?:)[^)#]*#[^)]+' "$page") || continue
        for link in $links; do
            target=${page%/*}/${link%#*}
            [[ $link != '#'* ]] || target=$page
            sed -n 's/^#\+ //p' "$target" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' >headings
            grep -qxF -e "${link#*#}" headings || assert_equal "${page##*/}: $link" "a heading"
            count=$((count + 1))
        done
    done
    ((count > 0))
}

@test "every link leads to a page, and every page is listed" {
    local page link fence=\`\`\`
    cd "$DOCS/.."
    for page in README.md docs/*.md; do
        while read -r link; do
            [[ -e $(dirname "$page")/$link ]] || assert_equal "$page: $link" "a file"
        done < <(sed "/^$fence/,/^$fence/d" "$page" | grep -oP '\]\(\K(?!https?:)[^)#]+')
    done
    assert_equal "$(grep -oP '^\| \[\w+\]\(\K[^)]+' README.md | sort)" \
        "$(printf '%s\n' docs/*.md | sort)"
}
