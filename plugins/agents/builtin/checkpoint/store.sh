# shellcheck shell=sh
# The sandbox's side of a store: sh store.sh VERB FOLDER ARGUMENTS…
# A checkpoint's cost is mostly that of its processes, so the usual way starts few.
set -eu
verb=$1 folder=${2:-${HOME:?the sandbox has no HOME to keep checkpoints in}/.local/state/sandcastle/checkpoints}
shift 2
case $folder in /*) ;; *) echo "the folder for checkpoints must be an absolute path, unlike $folder" >&2 && exit 1 ;; esac
cd -P .
# The 1 is the version of all that is in there. A home may serve many workspaces.
own=$folder/1${PWD%/}/.checkpoints
empty=4b825dc642cb6eb9a060e54bf8d69288fbee4904
export LC_ALL=C
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS

fail() { printf '%s\n' "$1" >&2 && exit 1; }

# theirs is git as the agent has it. For ours, no setting of the image's or the agent's counts.
theirs() { git -c safe.directory="$PWD" -c core.fsmonitor=false -c core.quotePath=true "$@" 2>/dev/null; }
ours() { GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null HOME=$own XDG_CONFIG_HOME=$own git --git-dir="$own" --work-tree=. "$@"; }
# aside is ours with an index for the moment.
aside() { (export GIT_INDEX_FILE="$own/aside" && ours "$@"); }

# For macOS and some BusyBoxes. The link outlives a holder that is killed, whose pid may be reused.
lock_by_link() {
	misses=0
	until said=$(ln -s $$ "$own/holder" 2>&1); do
		if ! holder=$(readlink "$own/holder"); then
			[ $((misses += 1)) -le 100 ] || fail "$said"
		elif [ "$holder" != $$ ] && kill -0 "$holder" 2>/dev/null && [ -z "$(find "$own/holder" -mmin +10 2>/dev/null)" ]; then
			sleep 0.1 2>/dev/null || sleep 1
		elif [ "$(readlink "$own/holder")" = "$holder" ]; then
			rm -f "$own/holder"
		fi
	done
	trap 'rm -f "$own/holder"' EXIT
}

open() {
	command -v git >/dev/null || fail "the sandbox has no git: use an image with it"
	[ -d "$own/info" ] || (umask 077 && mkdir -p "$own/objects/info" "$own/refs" "$own/info")
	exec 9>>"$own/lock"
	if command -v flock >/dev/null; then flock 9; else lock_by_link; fi
	[ ! -e "$own/index.lock" ] || rm -f "$own/index.lock"
	[ ! -s "$own/HEAD" ] || return 0
	printf '[core]\nfilemode=true\ncompression=1\nprotectNTFS=false\n[index]\nversion=4\n' >"$own/config"
	echo '* -text -eol -filter -ident -working-tree-encoding' >"$own/info/attributes"
	echo 'ref: refs/heads/none' >"$own/HEAD"
	borrow
}

# What the workspace's repository borrows, as that of a run does the host's objects,
# outlasts it. So files that are in there need only be read, and not copied.
borrow() {
	[ -e .git ] && lenders=$(theirs rev-parse --git-path objects/info/alternates) && [ -s "$lenders" ] || return 0
	grep '^/' "$lenders" >"$own/objects/info/alternates" || return 0
	for commit in $(theirs rev-list -n 100 HEAD); do
		if ours read-tree "$commit" 2>/dev/null; then
			ours update-index -q --refresh >/dev/null || :
			return 0
		fi
	done
}

# Git looks into a nested repository only if it tracks a file there, so each gets
# one, which the next `add` finds missing.
open_nested() {
	ours ls-files -s | grep ^160000 | cut -f2 | ours update-index --force-remove --stdin
	tried=
	while nested=$(ours ls-files -o --exclude-standard | grep '/"\{0,1\}$') && [ "$nested" != "$tried" ]; do
		tried=$nested
		printf '%s\n' "$nested" | sed "s|/\(\"\{0,1\}\)\$|/.sandcastle-placeholder\1|; s|^|100644 $(ours hash-object -w --stdin </dev/null)	|" |
			ours update-index --replace --index-info
	done
}

# The rules that are not in the workspace's files. Sources lists what they depend on.
learn_rules() {
	: >"$own/sources"
	{
		if [ -e .git ] && theirs rev-parse --git-path index --git-path info/exclude --git-path config >"$own/sources"; then
			cat "$(theirs config --path core.excludesFile || echo "${XDG_CONFIG_HOME:-${HOME:-}/.config}/git/ignore")" 2>/dev/null || :
			echo
			cat "$(theirs rev-parse --git-path info/exclude)" 2>/dev/null || :
		fi
		echo
		within=$(cd -P "$folder" && pwd)
		case $within in "${PWD%/}"/*) printf '%s\n' "${within#"${PWD%/}"}" | sed 's/[][*?\\]/\\&/g' ;; esac
	} >"$own/info/exclude"
}

# shellcheck disable=SC3013 # Every sh has -nt.
rules_stand() {
	[ -e "$own/learnt" ] && [ -e "$own/index" ] || return 1
	if [ -e .git ]; then [ -s "$own/sources" ]; else [ ! -s "$own/sources" ]; fi || return 1
	while IFS= read -r source; do
		[ ! -e "$source" ] || [ "$own/learnt" -nt "$source" ] || return 1
	done <"$own/sources"
}

# Only of the paths on stdin that are regular files or links, and behind no link.
add_by_force() {
	# shellcheck disable=SC2016
	xargs -0 sh -c 'for path; do
		above=./$path
		while above=${above%/*} && [ "$above" != . ]; do [ ! -L "$above" ] || continue 2; done
		if [ -L "./$path" ] || [ -f "./$path" ]; then printf "%s\0" "$path"; fi
	done' sh | ours update-index --add --replace -z --stdin
}

# A process that still runs may delete a file that git has just listed.
add_all() { open_nested && { ours add -A 2>/dev/null || { open_nested && ours add -A; }; }; }

look_closely() {
	rm -f "$own/learnt"
	: >"$own/learning"
	learn_rules
	# An index may be damaged, or have a file that is now a pipe.
	if ! add_all 2>/dev/null; then
		rm -f "$own/index"
		add_all
	fi
	# A file that became a nested repository has only now come to light.
	if ours ls-files -s | grep -q ^160000; then add_all; fi
	ours ls-files -z -ci --exclude-standard | ours update-index --force-remove -z --stdin
	# What the agent tracks counts even if it is ignored.
	if [ -s "$own/sources" ]; then theirs ls-files -z -ci --exclude-standard | add_by_force; fi
	tree=$(ours write-tree)
	mv "$own/learning" "$own/learnt"
}

# look sets tree to what the workspace has now.
look() {
	if rules_stand && ours add -A 2>/dev/null && tree=$(ours write-tree); then
		[ "$tree" != "$last_tree" ] || return 0
		if changes=$(ours diff-tree -r "$last_tree" "$tree" 2>/dev/null); then
			case $changes in *.gitignore* | *' 160000 '*) ;; *) return 0 ;; esac
		fi
	fi
	look_closely
}

# in_the_way TREE prints what is on disk where that tree has a file that the index lacks.
in_the_way() {
	# shellcheck disable=SC2016
	ours diff-tree -r -z --name-only --diff-filter=A "$tree" "$1" | xargs -0 sh -c 'for rest; do
		path=. rest=$rest/
		while [ -n "$rest" ] && [ -d "$path" ] && [ ! -L "$path" ]; do path=$path/${rest%%/*} rest=${rest#*/}; done
		if [ -L "$path" ] || [ -f "$path" ]; then
			printf "%s\0" "$path"
		elif [ -d "$path" ]; then
			[ -z "$(find "$path" -name .git)" ] || { echo "a file would replace the repository in $path: move that away first" >&2 && exit 1; }
			find "$path" \( -type f -o -type l \) -print0
		fi
	done' sh
}

# do_create ID PARENT RECORD TREE
do_create() {
	open
	last_tree=$empty last=
	[ ! -s "$own/last" ] || read -r last_tree last <"$own/last" || :
	look
	if [ -n "$4" ]; then
		objects=$(ours rev-list --quiet --objects "$4" 2>&1) || fail "its files are no longer stored: $objects"
		in_the_way "$4" >"$own/paths"
		rm -f "$own/learnt"
		ours update-index --add --replace -z --stdin <"$own/paths"
		tree=$(ours write-tree)
	fi
	line="$1 $tree ${2:-$last} $3"
	# The first newline ends what a crash may have left.
	printf '\n%s\n' "$line" >>"$own/log"
	echo "$tree $1" >"$own/last"
	printf '%s\n' "$line"
}

do_list() { [ ! -e "$own/log" ] || cat "$own/log"; }

# spare TREE FROM takes out of the index what TREE lacks because its own rules ignore it.
spare() {
	rm -rf "$own/rules" "$own/aside" "$own/aside.lock"
	mkdir "$own/rules"
	aside read-tree "$1"
	(
		cd "$own/rules"
		aside ls-files -z -- ':(glob)**/.gitignore' | aside checkout-index -z --stdin
		ours ls-files -ci --exclude-standard
		ours diff-tree -r --name-only --diff-filter=D "$2" "$1"
	) >"$own/paths"
	sort "$own/paths" | uniq -d | ours update-index --force-remove --stdin
}

# do_restore ID TREE FROM
do_restore() {
	open
	rm -f "$own/learnt"
	ours read-tree -i --reset "$3"
	spare "$2" "$3"
	# Git knows only whether a file is executable, and would open a private one to all.
	# shellcheck disable=SC2016
	ours diff-tree -r -z --name-only --diff-filter=M "$3" "$2" | xargs -0 sh -c '[ $# != 0 ] || exit 0
		printf "./%s\0" "$@" | xargs -0 sh -c "find \"\$@\" -prune -type f ! -perm -040 ! -perm -004 -print0" sh' sh >"$own/paths" || :
	ours read-tree --reset -u "$2"
	[ ! -s "$own/paths" ] || xargs -0 chmod go= <"$own/paths"
	echo "$2 $1" >"$own/last"
}

# do_prune takes ids on stdin.
do_prune() {
	open
	{ echo && cat; } >"$own/paths"
	awk 'NR == FNR { gone[$1]; next } !($1 in gone)' "$own/paths" "$own/log" >"$own/log.next"
	mv "$own/log.next" "$own/log"
	# Refs are needed only now, to tell git what to keep. It keeps what the index has too.
	awk 'length($1) == 12 && length($2) == 40 { print $2, "refs/checkpoints/" $1 }' "$own/log" >"$own/packed-refs"
	[ -s "$own/log" ] || rm -f "$own/index" "$own/last"
	# Git refuses if a lender has dropped a checkpoint's files, and that costs only room.
	ours prune --expire=now || :
}

"do_$verb" "$@"
