# Bash reads this file first, because BASH_ENV names it. It writes down each command that the shell runs and
# how the one before it ended, and changes nothing else. `domain/runs/statuses.py` reads the trace.
# It must work with bash 3.2, which macOS has. Each trap ends with "$_", so that this variable survives.

if [ -n "${YODA_BASH_ENV-}" ] && [ -r "$YODA_BASH_ENV" ]; then . "$YODA_BASH_ENV"; fi

if [ -n "${YODA_TRACE_AS-}" ]; then
    # A script of the task. The programs that it starts are not traced.
    case $YODA_TRACE_AS in
        dash) set +B; shopt -s xpg_echo expand_aliases; shopt -s inherit_errexit 2>/dev/null ;;
        posix) set -o posix ;;
    esac
    __yoda_file=$YODA_TRACE/script __yoda_wrapped=
    if [ -n "${YODA_BASH_ENV-}" ]; then BASH_ENV=$YODA_BASH_ENV; else unset BASH_ENV; fi
    unset YODA_TRACE YODA_TRACE_AS YODA_BASH_ENV
elif [ -n "${BASH_EXECUTION_STRING-}" ] && [ -n "${YODA_TRACE-}" ]; then
    # A command of an agent, which may lie inside further shells that the agent or its sandbox starts.
    __yoda_file=$YODA_TRACE/$$.$RANDOM$RANDOM$RANDOM __yoda_wrapped=
    # A zsh that the command itself starts must stay zsh.
    if [ "${ZDOTDIR-}" = "${YODA_TRACE%/*}" ]; then unset ZDOTDIR; fi
    case $BASH_EXECUTION_STRING in *"&& eval "*) __yoda_wrapped=yes ;; esac
else
    return 0
fi

__yoda_shell= __yoda_count=0
__yoda_note() {
    # A function that is named as a path is the sandbox's stand-in for that program, and counts as one command.
    case ${FUNCNAME[1]-} in */*) return 0 ;; esac
    local IFS=' ' command=${1:0:1000}
    if [ "$__yoda_shell" != "${BASHPID-}.$BASH_SUBSHELL" ]; then
        # A subshell has no line in the trace of its parent, so it hands on the statuses that it inherited.
        [ -z "$__yoda_shell" ] ||
            builtin printf '%s\t%s\t%s\t(\n' "$__yoda_shell" "$__yoda_count" "${*:2:$#-2}" >>"$__yoda_file"
        __yoda_shell=${BASHPID-}.$BASH_SUBSHELL
        trap '{ : "$_"; } 2>/dev/null' EXIT
    fi
    if [[ $__yoda_wrapped && $command == "eval "* && ${#FUNCNAME[@]} = 1 ]]; then
        # Claude Code runs a command through `eval`, which forgets the statuses of its last pipeline.
        __yoda_wrapped=
        # It also drops the trap on errors, and with no trap a lone command takes the place of its `$(…)`.
        eval() { unset -f eval; local __yoda_text=$*; set --; eval 'trap ": \"\$_\"" ERR; '"$__yoda_text"$'\n\nreturn $?'; }
    fi
    if [[ $__yoda_file == */script && (${CURL_HOME-} || $command == "curl "*) ]]; then __yoda_watch_curl "$command"; fi
    # An endless loop must not fill the disk.
    if ((++__yoda_count > 100000)); then trap - DEBUG; fi
    builtin printf '%s\t%s\t%s\t%s\n' "$__yoda_shell" "$__yoda_count" "${*:2:$#-2}" "${command//$'\n'/$'\036'}" \
        >>"$__yoda_file"
}
# Without `-f`, curl exits with 0 on an error page. So for that one command it is given a settings file, which
# has it write down the head of its answer. The user's own settings file, or their own `-D`, comes first.
__yoda_watch_curl() {
    local home=${__yoda_file%/*/*} own
    [[ ${CURL_HOME-} != "$home" ]] || unset CURL_HOME
    [[ $1 == "curl "* && -z ${CURL_HOME-}${APPDATA-} && $home != *[\"\\]* ]] || return 0
    for own in ~/.curlrc ~/.config/curlrc "${XDG_CONFIG_HOME-}/curlrc" "${XDG_CONFIG_HOME-}/.curlrc"; do
        [[ ! -e $own ]] || return 0
    done
    builtin printf 'dump-header "%s"\n' "$__yoda_file-$__yoda_shell-$((__yoda_count + 1))" >|"$home/.curlrc" &&
        export CURL_HOME=$home
}
set -ET
# This trap, like that on EXIT, is only one more command, before which the last statuses are written down.
trap '{ : "$_"; } 2>/dev/null' RETURN
trap '{ builtin printf "%s\t0\tunhandled\t%.0s\n" "$__yoda_shell" "$_" >>"$__yoda_file" || :; } 2>/dev/null' ERR
trap '{ __yoda_note "$BASH_COMMAND" "${PIPESTATUS[@]}" "$_" || : "$_"; } 2>/dev/null' DEBUG
