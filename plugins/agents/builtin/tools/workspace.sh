# shellcheck shell=sh
# The sandbox's side of the file tools: sh workspace.sh VERB LINKS PATH ARGUMENTS…
# PATH is clean and relative. LINKS is "follow" or "refuse".
set -eu
verb=$1 links=$2 given=$3
shift 3
export LC_ALL=C GIT_OPTIONAL_LOCKS=0
cd -P .
top=${PWD%/}

fail() { printf '%s\n' "$1" >&2 && exit "${2:-1}"; }

# resolve NAME sets path to where NAME leads, from ".", with no link in it. It need not exist.
resolve() {
	path=$top rest=$1/ hops=0
	while [ -n "$rest" ]; do
		part=${rest%%/*} rest=${rest#*/}
		case $part in
		'' | .) continue ;;
		..) path=${path%/*} && continue ;;
		esac
		if [ ! -L "$path/$part" ]; then
			path=$path/$part
			continue
		fi
		[ $((hops += 1)) -le 40 ] || fail "$given is in a loop of symbolic links"
		# The dot keeps a name's last newlines.
		target=$(readlink -n "$path/$part" && echo .)
		rest=${target%.}/$rest
		case $target in /*) path= ;; esac
	done
	case $path/ in
	"$top"/*) path=.${path#"$top"} ;;
	*) fail "$given leads out of the workspace, through a symbolic link" ;;
	esac
	[ "$hops" = 0 ] || [ "$links" = follow ] || fail "$1 leads through a symbolic link: use its real path, ${path#./}"
}

exists() {
	resolve "$given"
	[ -e "$path" ] || fail "$given does not exist" 44
}

is_file() {
	[ ! -d "$path" ] || fail "$given is a folder"
	[ -f "$path" ] || fail "$given is not a regular file"
	[ -r "$path" ] || fail "$given may not be read"
}

is_folder() { [ -d "$path" ] || fail "$given is not a folder"; }

do_folder() { exists && is_folder && printf %s "$path"; }

do_read() { exists && is_file && cat "$path"; }

do_lines() { exists && is_file && tail -n "+$1" "$path"; }

# do_write SIZE NAME takes the content on stdin, by way of a file of that name.
do_write() {
	resolve "$given"
	[ ! -e "$path" ] || is_file
	mkdir -p "${path%/*}"
	next=${path%/*}/$2
	trap 'rm -f "$next"' EXIT
	if [ -e "$path" ]; then
		[ -w "$path" ] || fail "$given is read-only"
		(umask 077 && cat >"$next")
		chmod "$(stat -c %a "$path" 2>/dev/null || stat -f %Lp "$path")" "$next"
	else
		cat >"$next"
	fi
	[ $(($(wc -c <"$next"))) = "$1" ] || fail "the content of $given did not arrive whole, so it is unchanged"
	mv -f "$next" "$path"
}

# A link is deleted, not what it leads to.
do_delete() {
	case $given in */*) resolve "${given%/*}" ;; *) path=. ;; esac
	path=$path/${given##*/}
	[ -e "$path" ] || [ -L "$path" ] || fail "$given does not exist" 44
	if [ -d "$path" ] && [ ! -L "$path" ]; then
		rmdir "$path" 2>/dev/null || fail "$given is a folder that is not empty: delete its files first, or use bash"
	else
		rm -f "$path"
	fi
}

do_list() {
	exists && is_folder
	cd "$path"
	[ -r . ] || fail "$given may not be read"
	for name in .* *; do
		if [ "$name" = . ] || [ "$name" = .. ]; then
			continue
		elif [ -L "$name" ]; then
			printf 'symlink/%s\0' "$name"
		elif [ -d "$name" ]; then
			printf 'folder/%s\0' "$name"
		elif [ -f "$name" ]; then
			printf 'file/%s\0' "$name"
		elif [ -e "$name" ]; then
			printf 'other/%s\0' "$name"
		fi
	done
}

repo() { git -c safe.directory="$top" -c core.quotePath=false -c color.ui=false --no-pager "$@"; }

# search GLOB ARGUMENTS… is git grep over what is on disk, be it in a repository or not.
search() {
	glob=$1
	shift
	exists
	ignored=--exclude-standard
	# What is asked for by name is searched even if it is ignored.
	if [ -f "$path" ] || { [ "$path" != . ] && repo check-ignore -q "$path" 2>/dev/null; }; then ignored=--no-exclude-standard; fi
	spec=":(literal)$path"
	if [ -n "$glob" ] && [ -d "$path" ]; then
		spec=":(glob)$(printf '%s/\n' "$path" | sed 's/[][*?\\]/\\&/g')$glob"
	fi
	repo -c grep.column=false -c grep.fullName=false grep --no-index --no-color "$ignored" "$@" -- "$spec" || [ $? = 1 ]
}

do_grep() {
	glob=$1 pattern=$2
	shift 2
	# Models write \d and (?:…), which only a git with PCRE knows.
	syntax=-P
	git grep --no-index -q -P -e x -- .git/none 2>/dev/null || [ $? = 1 ] || syntax=-E
	export LC_ALL=C.UTF-8
	search "$glob" -I -n "$syntax" "$@" -e "$pattern"
}

# No line can match, so every file is listed.
do_glob() { search "$1" -L -z -E -e 'a^'; }

in_repository() { repo rev-parse --git-dir >/dev/null; }

do_status() { in_repository && repo status --short --branch; }

do_diff() {
	in_repository
	repo diff --no-color --no-ext-diff --no-textconv "$@" -- ":(literal)$given"
}

"do_$verb" "$@"
