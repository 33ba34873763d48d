#compdef entryfs
# The program itself knows the candidates.

local -a lines whole partial
local line word
lines=("${(@f)$("${${(Q)words[1]}/#\~\//$HOME/}" --complete "${(@Q)words[2,CURRENT-1]}" \
    "${(Q)PREFIX}" 2>/dev/null)}")

case $lines[1] in
files) _files ;;
directories) _files -/ ;;
words)
    for line in "${(@)lines[2,-1]}"; do
        word=${line%%$'\t'*}
        line=${${${word//\\/\\\\}//:/\\:}}${${line#*$'\t'}:+:${line#*$'\t'}}
        if [[ $word == *= ]]; then
            partial+=("$line")
        else
            whole+=("$line")
        fi
    done
    _describe argument whole -- partial -S ''
    ;;
esac
