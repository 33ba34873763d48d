# bash completion for entryfs. The program itself knows the candidates.

_entryfs() {
    # shellcheck disable=SC2034 # _init_completion sets all four
    local cur prev words cword
    _init_completion -n =: || return
    local typed=("${words[@]:1:cword-1}" "$cur") lines line
    typed=("${typed[@]//[\\\'\"]/}")
    mapfile -t lines < <("${1/#\~\//$HOME/}" --complete "${typed[@]}" 2>/dev/null)
    case ${lines[0]-} in
    files) _filedir ;;
    directories) _filedir -d ;;
    words)
        # Readline replaces only $2, which starts after the last = or :, or after an open quote.
        local kept=${cur%"$2"}
        kept=${kept//[\\\'\"]/}
        for line in "${lines[@]:1}"; do
            line=${line%%$'\t'*}
            [[ $line != *= ]] || compopt -o nospace
            line=${line#"$kept"}
            # In double quotes these stay special, and in single quotes that one does.
            if [[ $cur == \"* ]]; then
                [[ $line != *[\"\$\`\\!]* ]] || continue
            elif [[ $cur == \'* ]]; then
                [[ $line != *\'* ]] || continue
            elif [[ $line ]]; then
                printf -v line %q "$line"
                line=${line//\\,/,}
            fi
            COMPREPLY+=("$line")
        done
        ;;
    esac
}

complete -F _entryfs entryfs
