# Takes the place of a program that a task's script names by its path. If that is a shell script, it is
# traced too, and its text is put beside its trace. The first three arguments are ours.
# The names are odd so that none is a variable which the caller has exported.
__trace=$1 __folder=$2 __manner=$3 __file=$4 __line=
shift 3
case $1 in
    sh | bash | /bin/sh | /bin/bash)
        __line="#!/$1" __as_sh=("${@:2}")
        for __file in "${@:2}"; do [[ $__file == -* ]] || break; done ;;
    *)
        [[ -f $__file && -x $__file && -r $__file ]] && read -r -n 200 __line <"$__file" 2>/dev/null
        read -r -a __as_sh <<<"${__line#*[/ ]sh}"
        __as_sh+=("$@") ;;
esac
case "$__line " in
    '#!'*[/\ ]bash\ *) __manner=bash ;;
    '#!'*[/\ ]sh\ *) ;;
    *) exec "$@" ;;
esac
# Our traps would make the script's own fire in more places than its author meant.
[[ -f $__file ]] && ! grep -Eq 'trap.*(ERR|DEBUG|RETURN)' "$__file" || exec "$@"
{ printf '%s\n' "${__file##*/}"; cat "$__file"; } >"$__folder/text.$$"
export YODA_BASH_ENV=${BASH_ENV-} BASH_ENV=$__trace YODA_TRACE=$__folder YODA_TRACE_AS=$__manner YODA_TRACE_OF=.$$
[[ $__manner == bash ]] && exec "$@"
exec "$BASH" "${__as_sh[@]}"
