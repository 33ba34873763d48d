# The completions, in real shells on a terminal.

load common
load help

SCRIPTS=$BATS_TEST_DIRNAME/../../tools/install

teardown() {
    terminal kill-server 2>/dev/null || true
    common_teardown
}

terminal() {
    tmux -f /dev/null -S "$SCRATCH/tmux" "$@"
}

# shell_start SHELL: with the completion where an installation in the home directory puts it, and
# with Ctrl-T bound to write the command line to the file `line` and clear it.
# shellcheck disable=SC2016
shell_start() {
    require tmux "$1" || return
    local share=$HOME/.local/share
    case $1 in
    bash)
        [[ -f /usr/share/bash-completion/bash_completion ]] || skip_without bash-completion
        install -D "$SCRIPTS/completion.bash" "$share/bash-completion/completions/entryfs"
        printf '%s\n' 'source /usr/share/bash-completion/bash_completion' \
            'dump() { echo "$READLINE_LINE" >line; READLINE_LINE=; }' \
            "bind -x '\"\\C-t\": dump'" 'PS1="ready> "' >"$HOME/.bashrc"
        ;;
    zsh)
        install -D "$SCRIPTS/completion.zsh" "$share/zsh/site-functions/_entryfs"
        printf '%s\n' 'fpath+=(~/.local/share/zsh/site-functions)' 'autoload compinit' 'compinit -uD' \
            'dump() { print -r -- "$BUFFER" >line; BUFFER=; }' 'zle -N dump' "bindkey '^T' dump" \
            'PS1="ready> "' >"$HOME/.zshrc"
        ;;
    fish)
        install -D "$SCRIPTS/completion.fish" "$share/fish/vendor_completions.d/entryfs.fish"
        # With this directory there, fish does not start reading every man page.
        mkdir -p "$HOME/.config/fish" "$share/fish/generated_completions" \
            "$HOME/.cache/fish/generated_completions"
        printf '%s\n' "bind \\ct 'commandline >line; commandline \"\"'" \
            'set fish_autosuggestion_enabled 0' \
            'function fish_prompt; echo -n "ready> "; end' >"$HOME/.config/fish/config.fish"
        ;;
    esac
    terminal new-session -d -x 200 -y 60 "$1" -i 3>&-
    await screen_has 'ready>'
}

screen_has() {
    terminal capture-pane -p | grep -qwF -e "$1"
}

# completes TYPED EXPECTED: what the line is after one Tab. Both follow "entryfs ".
completes() {
    rm -f line
    terminal send-keys -l "entryfs $1"
    terminal send-keys Tab C-t
    await test -s line
    assert_equal "$(<line)" "entryfs $2"
}

shell_try() {
    mount_sample entryfs.json
    entryfs backup mnt --name 'before it'
    # shellcheck disable=SC2016
    entryfs backup mnt --name 'x$(touch ran)'
    mkdir place
    touch plain.json
    ln -s "$SCRATCH/store.json" "$HOME/linked.json"
    shell_start "$1"

    completes 'git-s' 'git-setup '
    completes 'help vac' 'help vacuum '
    completes '--v' '--version '
    completes 'compact mnt --keep-r' 'compact mnt --keep-recent '
    completes 'status plai' 'status plain.json '
    completes 'import mnt a.json plai' 'import mnt a.json plain.json '
    completes 'mount store.json pla' 'mount store.json place/'
    completes 'search mnt plai' 'search mnt plai'
    completes 'mount -o ro,sh' 'mount -o ro,show_hidden '
    completes 'mount -o show_hidden=he' 'mount -o show_hidden=help '
    completes 'mount -o show_hidden=help,mar' 'mount -o show_hidden=help,markdown '
    completes 'mount -o for' 'mount -o format='
    completes 'store.json mnt -o ro,format=jot' 'store.json mnt -o ro,format=jotter '
    completes 'restore mnt be' 'restore mnt before\ it '
    completes 'restore ~/linked.json be' 'restore ~/linked.json before\ it '
    # shellcheck disable=SC2016
    completes 'restore mnt x' 'restore mnt x\$\(touch\ ran\) '
    completes "unmount $SCRATCH/" "unmount $SCRATCH/mnt "
    [[ ! -e ran ]]

    local commands command
    commands=$(help_commands)
    terminal send-keys -l 'entryfs '
    terminal send-keys Tab Tab
    for command in $commands; do
        await screen_has "$command"
    done
}

# offered WORD...
offered() {
    entryfs --complete "$@" | tail -n +2 | cut -f 1
}

@test "bash completes" {
    shell_try bash
}

@test "zsh completes" {
    shell_try zsh
}

@test "fish completes" {
    shell_try fish
}

@test "the candidates are exactly the commands, options and formats of the help" {
    local commands command
    commands=$(help_commands)
    assert_equal "$(offered '')" "$commands"$'\nhelp'
    for command in $commands; do
        assert_equal "$(offered "$command" - | grep -vx -e --help -e -o)" \
            "$(help_options "$command" | grep -vx -e -o)"
    done
    assert_equal "$(offered mount -o '')" "$(help_mount_options)"
    assert_equal "$(offered stats -o format= | cut -d = -f 2)" "$(help_formats)"
}

@test "completing writes nothing, and offers no name that could steer the terminal" {
    sample_copy entryfs.json store.json
    assert_equal "$(entryfs --complete restore store.json '')" words
    [[ ! -e store.json.entryfs ]]
    entryfs backup store.json --name plain
    cp store.json store.json.entryfs/backups/$'\e[2J.json'
    assert_equal "$(offered restore store.json '')" plain
}
