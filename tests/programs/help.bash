# What `entryfs --help` says, for the tests that hold other things to it.

help_commands() {
    entryfs --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p' | grep .
}

# help_options COMMAND: may print nothing.
help_options() {
    entryfs "$1" --help | sed -n '/^Options:/,/^$/s/^  \(-[a-z-]*\) .*/\1/p'
}

# Names that take a value end in "=".
help_mount_options() {
    entryfs mount --help | sed -n '/^Mount options/,/^$/s/^  \([a-z_]*=\?\).*/\1/p' | grep .
}

help_formats() {
    entryfs mount store.json mnt -o format=none 2>&1 | sed -n 's/.*choose from //p' |
        tr -s ', ' '\n' | grep .
}
