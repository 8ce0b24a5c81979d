# Takes the place of curl in a task's script, and has it write down the head of its answer. Without `-f`,
# curl exits with 0 on an error page. The first two arguments are ours.
curl=$1 folder=$2
shift 2
for word; do
    case $word in
        # Whoever asks for the status, or has options that we cannot see, is left to judge it.
        --fail* | --write-out | --dump-header | --include | --head | --verbose | --config | --disable) ;;
        --*) continue ;;
        -*[fwDiIvKq]*) ;;
        *) continue ;;
    esac
    exec "$curl" "$@"
done
# A second try at the same request overwrites the first.
exec "$curl" -D "$folder/answer.$(printf %s "$*" | cksum | tr -cd 0-9)" "$@"
