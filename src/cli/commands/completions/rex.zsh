#compdef rex
# Completes rex in zsh, after compinit: source <(rex completions zsh)
_rex() {
    local -a found
    found=(${(f)"$(command rex completions zsh -- "${(@)words[1,CURRENT]}" 2>/dev/null)"})
    if (($#found)); then
        found=("${(@)${(@)found/$'\t'/:}%:}")
        _describe rex found
    else
        compset -P '*=@'
        _files
    fi
}
if [[ $funcstack[1] == _rex ]]; then _rex "$@"; else compdef _rex rex; fi
