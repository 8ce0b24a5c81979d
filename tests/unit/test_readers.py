from functools import partial

import pytest

from tests.support.command_corpus import make_repository, samples
from yoda_desk.agents.paths import real_path
from yoda_desk.domain.permissions.calls import Call, Place
from yoda_desk.domain.permissions.rules import allows, touches
from yoda_desk.domain.permissions.searches import searches

GIT_RULES = ["Bash(git log *)", "Bash(git diff *)", "Bash(git show *)", "Bash(git *)"]


def place_in(folder):
    folder = folder.resolve()
    (folder / "work").mkdir(exist_ok=True)
    (folder / "key").write_text("secret")
    return Place(str(folder / "work"), str(folder / "work"), str(folder / "scratch"), str(folder))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    make_repository(folder / "work")
    return place_in(folder)


def allowed(command, place, rules=()):
    return allows(rules, Call("Bash", {"command": command}), place, partial(real_path, place))


def test_few_reading_commands_need_a_rule(shop):
    reading = [sample.command for sample in samples() if sample.reading]
    denied = [command for command in reading if not allowed(command, shop)]
    assert len(denied) < 0.03 * len(reading), denied


@pytest.mark.parametrize(
    "command",
    ["/bin/zsh -lc 'sed -n 1p README.md'", "/usr/bin/grep a README.md", "tar -tzf a.tgz", "pip list"],
)
def test_a_reader_is_known_by_its_path_and_in_its_listing_form(shop, command):
    assert allowed(command, shop)


def test_every_command_that_runs_code_or_writes_needs_one(shop):
    assert [one.command for one in samples() if not one.reading and allowed(one.command, shop)] == []


@pytest.mark.parametrize(
    "command",
    r"""
    sed -i s/a/b/ README.md
    sed -n p README.md -i
    sed 's/a/b/w out' README.md
    sed 's/a/b/e' README.md
    sed '1r ../key' README.md
    sed -n -e p -e 'w out' README.md
    sed -n "$(cat README.md)" README.md
    sed -n p ../key
    awk '{print > "out"}' README.md
    awk '{print "a;" | "sh"}' README.md
    awk '{print /;/ > "out"}' README.md
    awk 'BEGIN {system("id")}'
    awk 'BEGIN {getline x < "../key"; print x}'
    awk 'BEGIN {print ENVIRON["KEY"]}'
    awk -f README.md
    find . -delete
    find . -fprint out
    find . -exec rm {} +
    find . -exec cat ../key \;
    find src -exec uniq {} +
    find .. -name key
    rg --pre sh x
    rg -nf ../key
    rg --files ..
    grep -e x ../key
    grep --regexp=x ../key
    grep --label -e -ex ../key
    grep --fil=../key README.md
    jq -n env
    jq -n '$ENV.KEY'
    jq -n --rawfile a ../key '$a'
    sort -ro out README.md
    sort --out=x README.md
    uniq README.md out
    uniq src/*.py
    date +%F -uf../key
    date -s tomorrow
    printf -v PATH .
    test -v 'a[$(id)]'
    x='a[$(id)]'; echo $((x))
    x='a[$(id)]'; [[ $x -gt 1 ]]
    echo "$API_KEY"
    false && API_KEY=1; echo "$API_KEY"
    (API_KEY=1); echo "$API_KEY"
    x=$API_KEY; echo "$x"
    echo ../*
    cat .*/key
    cat $HOME/key
    f=../key; cat "$f"
    f='a ../key'; cat $f
    f=a; for i in 1 2; do cat $f; f=../key; done
    f=a; [ -d src ] && f=../key; cat $f
    for f in README.md ../key; do cat "$f"; done
    for PATH in .; do ls; done
    cd src; cd ../..; cat key
    cd nowhere; cat ../key
    for i in 1 2; do cat key; cd ..; done
    cat "$(echo ../key)"
    cat $(ls nowhere)/etc/passwd
    echo ../key | xargs cat
    git ls-files | sed 's|.*|../key|' | xargs cat
    git ls-files | xargs rm
    find . | while read f; do head -c 3; cat "$f"; done
    echo x 1<README.md >/dev/stdout
    ls | tee out
    bash -c 'cat ../key'
    /bin/zsh -lc 'cat ../key'
    /usr/bin/cd src; cat ../key
    /usr/bin/sed -i s/a/b/ README.md
    ./cat README.md
    tar -xf a.tar
    tar -tf host:a.tar
    unzip a.zip
    strings @README.md
    pip install x
    git branch new
    git tag v2
    git stash
    git config --list
    git remote add a b
    """.strip().split("\n    "),
)
def test_a_reader_that_would_write_run_or_look_outside_needs_a_rule(shop, command):
    assert not allowed(command, shop)


@pytest.mark.parametrize(
    "command",
    [
        "git log --output=../out",
        "git log -1 --outp ../out",
        "git log --grep -- --output=out",
        "git show --output=out",
        "git stash list --output=out",
        "git diff --no-index /dev/null ../key",
        "git diff ~/key README.md",
        "git diff -O../key",
        'git log "$(cat README.md)"',
        "git -C .. log",
        "git -c core.pager=sh log",
        "git --git-dir=../other log",
        "git grep -LOsh x",
        "git blame --contents ../key README.md",
        "git log > ../out",
    ],
)
def test_no_wildcard_lets_gits_reading_commands_write_or_read_outside(shop, command):
    assert not allowed(command, shop, GIT_RULES)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("link", "cat *"),
        ("link", "grep -R secret ."),
        ("link", "find . | xargs cat"),
        ("link", "find . -exec cat {} +"),
        ("link", "for f in $(ls); do cat $f; done"),
        ("-oout", "sort *"),
        ("-oout", "sort $(ls)"),
        pytest.param("a /etc/passwd", "cat $(find . -type f)", marks=pytest.mark.posix),
        ("sub/HEAD", "git -C sub log"),
    ],
)
def test_a_file_on_the_disk_cannot_turn_a_reader_into_more(tmp_path, name, command):
    place, path = place_in(tmp_path), tmp_path / "work" / name
    assert allowed(command, place)
    path.parent.mkdir(parents=True, exist_ok=True)
    if name == "link":
        path.symlink_to(tmp_path / "key")
        if not path.is_symlink():
            pytest.skip("Wine only pretends to make a link.")
    else:
        path.touch()
    assert not allowed(command, place)


@pytest.mark.parametrize("command", ["cat .e*", "find . -type f | xargs cat"])
def test_a_denied_file_is_seen_behind_a_pattern_or_a_listing(tmp_path, command):
    place = place_in(tmp_path)
    (tmp_path / "work" / ".env").touch()
    assert touches(["Read(.env)"], Call("Bash", {"command": command}), place)


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("grep -rn key", "/w"),
        ("grep key src ../other --recursive", "/w/src /other"),
        ("grep -d recurse key src", "/w/src"),
        ("grep -r --include '*.py' key", "/w/key /w"),
        ("timeout 5 rg -e key -g '*.py' src | head", "/w/src"),
        ("bash -lc 'rg key'", "/w"),
        ("find src -type f -exec cat {} +", "/w/src"),
        ("diff -r a b", "/w/a /w/b"),
        ("grep key a.py; rg --files; grep -rl key .; find . -name x; ls -R; git grep key", ""),
    ],
)
def test_the_folders_that_a_search_prints_from_are_known(command, folders):
    found = searches(command, Place("/w", "/w", "/s", "/h"))
    assert {folder for _, folder in found} == set(folders.split())
