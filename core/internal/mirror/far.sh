# shellcheck shell=sh
# The sandbox's side of a mirror: sh far.sh VERB FOLDER ARGUMENTS…
# FOLDER is where the mirror keeps one repository, unless the verb says otherwise.
set -eu
verb=$1 own=$2
shift 2
real=$own/git
# The image's and the agent's settings have no say in what is synced.
export HOME="$own" XDG_CONFIG_HOME="$own" GIT_CONFIG_NOSYSTEM=1 LC_ALL=C
unset GIT_CONFIG_GLOBAL GIT_INDEX_FILE

check() {
	for program in git tar gzip; do
		command -v "$program" >/dev/null || { echo "the sandbox has no $program: use an image with git, tar and gzip" >&2 && exit 127; }
	done
}

# FOLDER is where the archive on stdin goes.
unpack() { mkdir -p "$own" && tar -xozf - -C "$own"; }

# FOLDER is what the paths on stdin are in.
remove() { cd "$own" && xargs -0 rm -rf --; }

borrow() {
	mkdir -p "$own/borrowed/pack"
	GIT_DIR=$real GIT_OBJECT_DIRECTORY=$own/borrowed git index-pack --stdin -v >/dev/null
}

point() { printf 'gitdir: %s\n' "$real" >.git; }

# check_out PATH COMMIT takes the repository's first pack on stdin.
check_out() {
	borrow
	mkdir -p "$1"
	cd "$1"
	rm -rf .git
	point
	printf '%s\n' "$own/borrowed" >"$real/objects/info/alternates"
	export GIT_DIR="$real" GIT_WORK_TREE=. GIT_LFS_SKIP_SMUDGE=1
	[ ! -e "$real/global-attributes" ] || git config core.attributesFile "$real/global-attributes"
	if [ -e "$real/index" ]; then
		GIT_INDEX_FILE=$own/index git read-tree -v --reset -u "$2"
	else
		git -c checkout.workers=0 read-tree -v --reset -u "$2"
		git read-tree -i --reset HEAD
	fi
}

# look NAME FOLDER aims git at a folder, through a repository of the mirror's own
# that takes every file as it is on disk.
look() {
	export GIT_DIR="$own/seen-$1" GIT_WORK_TREE=.
	cd "$2"
	rm -f "$GIT_DIR/index.lock"
	[ ! -e "$GIT_DIR/info/attributes" ] || return 0
	format=$(git config --file "$real/config" extensions.objectformat || echo sha1)
	(unset GIT_WORK_TREE && GIT_DEFAULT_HASH=$format git init -q --bare --template=)
	printf '[core]\nbare=false\nfilemode=true\ncompression=1\nprotectNTFS=false\n' >>"$GIT_DIR/config"
	printf '%s\n' "$own/borrowed" >"$GIT_DIR/objects/info/alternates"
	mkdir -p "$GIT_DIR/info"
	echo '* -text -eol -filter -ident -working-tree-encoding' >"$GIT_DIR/info/attributes"
}

# A process that still runs may delete a file that git has just listed.
add() { git add -A -- . "$@" 2>/dev/null || git add -A -- . "$@"; }

# Git looks into a nested repository only if it tracks a file there, so each gets
# one, which the next `add` finds missing. One whose name git refuses stays shut.
open_nested() {
	tried=
	while nested=$(git ls-files -o --exclude-standard -- . "$@" | grep '/"\{0,1\}$') && [ "$nested" != "$tried" ]; do
		tried=$nested
		printf '%s\n' "$nested" | sed "s|/\(\"\{0,1\}\)\$|/.sandcastle-placeholder\1|; s|^|100644 $(git hash-object -w --stdin </dev/null)	|" |
			git update-index --replace --index-info
	done
}

# Only the files of a nested repository are sent, and the user must be told.
name_nested() {
	[ ! -d .git ] || printf 'nested .\0'
	# shellcheck disable=SC2016
	git ls-tree -r -d -z --name-only "$(git write-tree)" |
		xargs -0 sh -c 'for dir; do [ ! -e "$dir/.git" ] || printf "nested %s\0" "$dir"; done' sh
}

is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }

# see_files PATH SUBMODULE…
see_files() {
	path=$1
	shift
	if ! is_folder "$path"; then
		printf 'deleted \0'
		mkdir -p "$own/nothing"
		path=$own/nothing
	fi
	look files "$path"
	# Where it is mounted, the top's .git cannot be deleted at all.
	[ "$path" != ./. ] || [ -e .git ] || point
	cat "$real/info/exclude" >"$GIT_DIR/info/exclude" 2>/dev/null || :
	for submodule; do
		shift
		# `git add` fails on a pathspec that is ignored, even one that excludes.
		if is_folder "$submodule" && ! git check-ignore -q --no-index "./$submodule"; then
			set -- "$@" ":(exclude,literal)$submodule"
		fi
	done
	open_nested "$@"
	add "$@"
	# What the agent tracks although it is ignored. Its index may be in any state.
	git --git-dir="$real" ls-files -s -ci --exclude-standard | grep -v ^160000 | cut -f2 |
		git update-index --add --remove --replace --stdin || :
	name_nested
}

see_git() {
	look git "$real"
	printf '%s\n' /objects /index /config /lfs/tmp '*.lock' >"$GIT_DIR/info/exclude"
	add
	# The index is large, and holds work only in the middle of a rebase or the like.
	for name in $OPERATION_FILES; do
		[ ! -e "$name" ] || { git update-index --add --remove index && return; }
	done
	git update-index --force-remove index
}

see_objects() {
	look objects "$real/objects"
	printf '%s\n' /info 'tmp_*' '.tmp-*' >"$GIT_DIR/info/exclude"
	add
}

# report NAME TREE prints what is in a folder now, and how that differs from TREE.
report() {
	export GIT_DIR="$own/seen-$1"
	now=$(git write-tree)
	echo "$1 $now"
	if [ -z "$2" ] || [ "$2" = "$now" ]; then
		printf '\0'
		return
	fi
	git diff-tree -r -z --no-renames "$2" "$now"
	printf '\0'
	git diff-tree -r --no-renames --diff-filter=d "$2" "$now" | cut -d' ' -f4 | git cat-file --batch='%(objectsize)'
}

# changes OBJECTS GIT FILES PATH SUBMODULE… takes the trees that the host has.
changes() {
	objects=$1 git=$2 files=$3
	shift 3
	# Refs are seen before objects and sent after them, so none leads nowhere.
	see_files "$@"
	see_git
	see_objects
	report objects "$objects"
	report git "$git"
	report files "$files"
}

# begin is the first `changes`.
begin() {
	# Git takes a file of another size for changed, even if a filter would undo that.
	git -C "$4" diff-files -0 --ignore-submodules | sed -n 's/^:\([0-7]*\) [0-7]* \([0-9a-f]*\) [0-9a-f]* M/\1 \2/p' |
		git -C "$4" update-index --index-info
	git -C "$4" update-index -q --unmerged --ignore-submodules --refresh >/dev/null 2>&1 || :
	changes "$@"
}

# Git reads files in silence, which the host would take for a hang. So this prints
# once a second, for as long as the kernel's figures for the gits in our process group change.
tick() {
	trap 'kill -9 $!; wait; exit' TERM
	read -r _ _ _ _ group _ </proc/$$/stat
	before=
	while [ -d /proc/$$ ]; do
		sleep 1 3>&- &
		wait $!
		now=$(grep -h " (git) . [0-9]* $group " /proc/[0-9]*/stat || :)
		[ "$now" = "$before" ] || printf '\r' >&3
		before=$now
	done
}

tick 3>&2 >/dev/null 2>&1 &
trap '{ kill $! && wait; } 2>/dev/null || :' EXIT
"$verb" "$@"
