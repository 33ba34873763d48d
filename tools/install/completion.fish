# fish completion for entryfs. The program itself knows the candidates.

function __entryfs_ask
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    type --query $program; and $program --complete $words[2..-1] "$typed" 2>/dev/null
end

function __entryfs_wants --argument-names kind
    set -l lines (__entryfs_ask)
    test "$lines[1]" = $kind
end

complete --command entryfs --no-files --arguments '(__entryfs_ask)[2..-1]'
complete --command entryfs --condition '__entryfs_wants files' --force-files
complete --command entryfs --condition '__entryfs_wants directories' \
    --arguments '(__fish_complete_directories)'
