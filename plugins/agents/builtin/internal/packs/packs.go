// Package packs reads the Markdown files that extend the agent, from the user's
// folder on the host and the project's in the sandbox.
package packs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	projectFolder = ".sandcastle"
	maxFileBytes  = 256 << 10
	maxFiles      = 200
)

// Source is where packs are. Either may be left out.
type Source struct {
	// UserDir is on the host.
	UserDir string
	Sandbox sdk.Executor
}

// Kind is a family of packs.
type Kind struct {
	// Glob finds the files in a source's folder. Its * is a pack's name by default.
	Glob string
}

// Read returns the packs by name, with the project's in place of the user's of the same
// name. A file that cannot be used is left out, and problems says why.
func (k Kind) Read(ctx context.Context, source Source) (packs []Pack, problems []error) {
	all := map[string]Pack{}
	for _, files := range [][]file{k.readUser(source.UserDir), k.readProject(ctx, source.Sandbox)} {
		taken := map[string]string{}
		for _, f := range files {
			pack, err := Pack{}, f.err
			if err == nil {
				pack, err = parse(k.nameOf(f.path), f.text)
			}
			if other := taken[pack.Name]; err == nil && other != "" {
				err = fmt.Errorf("%s has the name %q already", other, pack.Name)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s is left out: %w", f.path, err))
				continue
			}
			if pack.Path = f.path; f.inSandbox {
				pack.Folder = path.Dir(f.path)
			}
			all[pack.Name], taken[pack.Name] = pack, f.path
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Pack) int { return strings.Compare(a.Name, b.Name) }), problems
}

type file struct {
	path, text string
	inSandbox  bool
	err        error
}

var errTooMany = fmt.Errorf("there are over %d such files", maxFiles)

func (k Kind) nameOf(file string) string {
	_, suffix, _ := strings.Cut(k.Glob, "*")
	return path.Base(file[:max(0, len(file)-len(suffix))])
}

func (k Kind) readUser(dir string) (files []file) {
	if dir == "" {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(dir), k.Glob) // Only a bad pattern is an error.
	for _, name := range names {
		f := file{path: filepath.Join(dir, name)}
		switch info, err := os.Stat(f.path); {
		case strings.HasPrefix(k.nameOf(name), "."): // An editor's, as the shell has it too.
			continue
		case len(files) == maxFiles:
			return append(files, file{path: f.path, err: errTooMany})
		case err == nil && !info.Mode().IsRegular():
			f.err = errors.New("it is not a regular file")
		default:
			f.text, f.err = textfile.Read(f.path, maxFileBytes)
		}
		files = append(files, f)
	}
	return files
}

// listing prints each file as its path, its size and its content. An unconfined sandbox
// is the host, so no link is followed even in there.
const listing = `count=0
for file in $1; do
	[ -e "$file" ] || [ -L "$file" ] || continue
	[ $((count += 1)) -le "$3" ] || { printf '%s\0many\0' "$file" && break; }
	size=other above=./$file
	if [ -f "$file" ] && [ -r "$file" ]; then size=; fi
	while [ "$above" != . ]; do
		[ ! -L "$above" ] || size=link
		above=${above%/*}
	done
	[ -n "$size" ] || { size=$(($(wc -c <"$file"))) && [ "$size" -le "$2" ]; } || size=large
	printf '%s\0%s\0' "$file" "$size"
	case $size in [0-9]*) cat "$file" ;; esac
done`

func (k Kind) readProject(ctx context.Context, sandbox sdk.Executor) (files []file) {
	if sandbox == nil {
		return nil
	}
	glob := path.Join(projectFolder, k.Glob)
	script := inside.Script{Text: listing, Args: []string{glob, strconv.Itoa(maxFileBytes), strconv.Itoa(maxFiles)}}
	out, err := script.Output(ctx, sandbox, (maxFiles+1)*(maxFileBytes+8<<10))
	if err != nil {
		return []file{{path: glob, err: err}}
	}
	refusals := map[string]error{
		"many": errTooMany, "other": errors.New("it is not a regular file that can be read"),
		"link": errors.New("it is reached through a symbolic link: put a copy there"), "large": fmt.Errorf("it is over %d KiB: shorten it", maxFileBytes>>10),
	}
	for len(out) > 0 && len(files) <= maxFiles {
		name, rest, _ := bytes.Cut(out, []byte{0})
		word, rest, _ := bytes.Cut(rest, []byte{0})
		f := file{path: string(name), inSandbox: true, err: refusals[string(word)]}
		if out = rest; f.err == nil {
			size, err := strconv.Atoi(string(word))
			if err != nil || size < 0 || size > min(len(rest), maxFileBytes) {
				return append(files, file{path: glob, err: errors.New("the files changed while they were read")})
			}
			f.text, f.err = textfile.Decode(rest[:size])
			out = rest[size:]
		}
		files = append(files, f)
	}
	return files
}

// Find returns the pack with a name. What is its kind, for the error.
func Find(packs []Pack, what, name string) (Pack, error) {
	var names []string
	for _, pack := range packs {
		if pack.Name == name {
			return pack, nil
		}
		names = append(names, pack.Name)
	}
	return Pack{}, fmt.Errorf("there is no %s %.80q; %s", what, name, suggest.Hint(name, names))
}
