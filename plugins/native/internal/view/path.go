package view

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxPathEntries = 256
	// maxFolder bounds how many names are read in one folder of programs.
	maxFolder = 4096
	// maxShebang is as much of a script's first line as the kernel reads.
	maxShebang = 256
)

// addPath shows what the programs on the user's PATH need, and sets the sandbox's.
func (b *builder) addPath() {
	entries := filepath.SplitList(b.host.Env["PATH"])
	entries = append(entries[:min(len(entries), maxPathEntries)], "/usr/local/bin", "/usr/bin", "/bin")
	var path []string
	for _, entry := range entries {
		if inside, ok := b.pathEntry(entry); ok && !slices.Contains(path, inside) {
			path = append(path, inside)
		}
	}
	b.env["PATH"] = strings.Join(path, ":")
}

// pathEntry returns the entry's name in the sandbox, if it has one.
func (b *builder) pathEntry(entry string) (string, bool) {
	if !filepath.IsAbs(entry) {
		return "", false
	}
	entry = filepath.Clean(entry)
	for _, repository := range []string{b.host.Repository, realPath(b.host.Repository)} {
		if inside, ok := relocate(entry, repository, Workspace); ok {
			return inside, true // The worktree's own copy needs no mount.
		}
	}
	// What WSL adds to PATH is slow to read, and none of it runs in here.
	if withinAny(entry, "/mnt/c") && exists("/mnt/c/Windows") {
		return "", false
	}
	route, ok := b.trace(entry)
	if !ok || !route.mode.IsDir() {
		return "", false
	}
	b.showLinks(route)
	b.addFolder(route.end)
	return entry, true
}

// addFolder shows a real folder's programs and what they need.
func (b *builder) addFolder(dir string) {
	// A distribution's programs need nothing but its own folders.
	if b.scanned[dir] || b.isSystem(dir) && !withinAny(dir, "/usr/local", "/opt") {
		return
	}
	b.scanned[dir] = true
	whole := b.isSystem(dir) || b.addInstallation(dir)
	names, complete := readFolder(dir)
	onlyPrograms := complete
	for _, name := range names {
		path := filepath.Join(dir, name.Name())
		switch {
		case name.Type() == fs.ModeSymlink:
			b.addReferred(path)
		case whole:
		case !strings.HasPrefix(name.Name(), ".") && b.addProgram(path):
		default:
			onlyPrograms = false
		}
	}
	// One mount then does for all. Otherwise only the programs are seen.
	if onlyPrograms && !b.isCommon(dir) {
		b.show(dir)
	}
	b.addCompanions(dir)
}

func (b *builder) isSystem(path string) bool {
	return (withinAny(path, systemFolders...) || !b.host.Root && withinAny(path, "/opt")) && !withinAny(path, b.homes...)
}

// addReferred shows the program that a link or a script names. Anything other
// than a program stays hidden.
func (b *builder) addReferred(path string) {
	route, ok := b.trace(path)
	if !ok || !b.isSystem(route.end) && !b.addProgram(route.end) {
		return
	}
	b.showLinks(route)
	// A virtual environment's python is a link, and needs what lies around the link.
	for _, link := range route.links {
		b.addSurroundings(link.Path)
	}
	b.addSurroundings(route.end)
}

// addProgram shows a real path, and its interpreter, if it is a program.
func (b *builder) addProgram(path string) bool {
	if b.wanted[path] == (Step{ReadOnly, path, path}) {
		return true
	}
	if mode := b.lookUp(path).mode; !mode.IsRegular() || mode&0o111 == 0 {
		return false
	}
	head := readHead(path)
	line, isScript := bytes.CutPrefix(head, []byte("#!"))
	if !isScript && !bytes.HasPrefix(head, []byte("\x7fELF")) {
		return false
	}
	b.show(path)
	line, _, _ = bytes.Cut(line, []byte("\n"))
	if words := strings.Fields(string(line)); isScript && len(words) > 0 && filepath.IsAbs(words[0]) && !b.scanned[words[0]] {
		b.scanned[words[0]] = true
		b.addReferred(words[0])
	}
	return true
}

func readFolder(dir string) (names []fs.DirEntry, complete bool) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, false
	}
	defer folder.Close()
	names, err = folder.ReadDir(maxFolder + 1)
	return names[:min(len(names), maxFolder)], err == nil && len(names) <= maxFolder
}

func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, maxShebang)
	n, _ := file.Read(head)
	return head[:n]
}
