# Completion for paddock. `paddock complete` knows the words.

function __paddock_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer (command paddock complete -- $words[2..] "$typed" 2>/dev/null)

    switch "$answer[1]"
        case 'command *'
            set -l first (math (string replace 'command ' '' -- $answer[1]) + 2)
            complete --do-complete (string join ' ' -- (string escape -- $words[$first..]) "$typed")
        case files
            # A command that does not exist takes files.
            complete --do-complete "__paddock_no_command $typed"
    end
    string join \n -- $answer[2..]
end

complete --command paddock --no-files --arguments '(__paddock_complete)'
