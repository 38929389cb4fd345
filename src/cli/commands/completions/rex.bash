# Completes rex in bash: source <(rex completions bash)
_rex() {
    local name
    COMPREPLY=()
    while IFS=$'\t' read -r name _; do
        COMPREPLY+=("$name")
    done < <(command rex completions bash -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null)
}
complete -o default -F _rex rex
