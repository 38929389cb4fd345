# Completes rex in fish: rex completions fish | source
function __rex_complete
    set -l typed (commandline -ct)
    set -l found (command rex completions fish -- (commandline -opc) "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c rex -f -a '(__rex_complete)'
