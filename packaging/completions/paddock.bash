# shellcheck shell=bash
# Completion for paddock, loaded by bash-completion. `paddock complete` knows the words.

_paddock() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword answer
    _init_completion -n =: || return
    mapfile -t answer < <(command paddock complete -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null)

    if [[ ${answer[0]-} == command\ * ]]; then
        # COMP_WORDS is also cut at = and :, so the same text takes more of them.
        local IFS='' offset=0 passed='' ours
        ours=${words[*]:0:${answer[0]#* }+1}
        while ((${#passed} < ${#ours} && offset < COMP_CWORD)); do
            passed+=${COMP_WORDS[offset++]}
        done
        IFS=$' \t\n'
        _command_offset "$offset"
        return
    fi

    local line
    if [[ ${answer[0]-} == files ]]; then
        [[ $cur != --*=* ]] || cur=${cur#*=}
        _filedir
    fi
    for line in "${answer[@]:1}"; do
        line=${line%%$'\t'*}
        [[ $COMP_WORDBREAKS != *=* ]] || line=${line#*=}
        COMPREPLY+=("$line")
    done
}

complete -F _paddock paddock
