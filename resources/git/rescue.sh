# Only a worktree's files outlast the sandbox's copy of the git data. So what a run left in a stash, or on
# another branch, goes back into those files that are still as they were. $1 is the original git data.
# A version that finds its place taken goes to the folder $2 in the scratch folder.

export GIT_LITERAL_PATHSPECS=1
start=$(git --git-dir="$1" rev-parse HEAD) || exit
original=$1 aside=$TMPDIR/$2

is_own() { ! git --git-dir="$original" cat-file -e "$1" 2>/dev/null; }
bring_back() {
    git diff-tree -r -z --name-only "$1" "$2" | while IFS= read -rd '' path; do
        if git diff --quiet "$start" -- "$path" && [ -z "$(git ls-files --others -- "$path")" ]; then
            git restore --source="$2" --staged --worktree -- "$path"
        elif blob=$(git rev-parse -q --verify "$2:$path") && [ "$blob" != "$(git hash-object -- "$path")" ]; then
            mkdir -p "$aside"
            name=$(printf %s "$path" | tr / _ | tail -c 150) number=1
            while [ -e "$aside/other-version-$number-of-$name" ]; do number=$((number + 1)); done
            git cat-file --filters "$2:$path" >"$aside/other-version-$number-of-$name"
        fi
    done
}

stashes=$(git log -g --format=%H --ignore-missing refs/stash --)
detached=$(git log -g --format=%gs HEAD -- | sed -nE 's/^checkout: moving from ([0-9a-f]{40,64}) to .*/\1/p')
branches=$(git for-each-ref --no-merged=HEAD --format='%(objectname)' refs/heads)
for tip in $(printf '%s\n' $stashes $branches $detached | awk '!seen[$0]++'); do
    is_own "$tip" && ! git merge-base --is-ancestor "$tip" HEAD || continue
    bring_back "$(git merge-base "$start" "$tip")" "$tip"
    # A stash's third parent holds its untracked files.
    if untracked=$(git rev-parse -q --verify "$tip^3"); then
        bring_back "$(git mktree </dev/null)" "$untracked"
    fi
done
