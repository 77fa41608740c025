package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// layouts say which parts of an installation its programs need, by a path that
// gives its kind away. The installation's own folder is never shown, since
// logins are kept there, as in ~/.cargo/credentials.toml.
var layouts = []struct{ sign, parts string }{
	{"lib", prefixParts},
	{"libexec", prefixParts},
	{"pyvenv.cfg", prefixParts + " pyvenv.cfg"},
	{"pkg/tool", "bin pkg src lib api misc VERSION go.env"},
	{"lib/jrt-fs.jar", "conf jmods release"},
	{"bin/m2.conf", "boot conf/logging"},
	{"conda-meta", "conda-meta ssl"},
	{"Cellar", "Cellar opt Homebrew etc/ca-certificates etc/openssl@3"},
	{"shims", "shims versions version plugins pyenv.d rbenv.d nodenv.d"},
}

const prefixParts = "bin sbin lib lib32 lib64 libexec include share"

// addInstallation shows the installation that a folder of programs belongs to,
// and reports whether that includes the folder.
func (b *builder) addInstallation(dir string) bool {
	// Packages find their dependencies anywhere in the outermost one.
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		b.show(before + "/node_modules")
		return true
	}
	prefix := filepath.Dir(dir)
	if !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)) || b.isCommon(prefix) {
		return false
	}
	for _, layout := range layouts {
		if b.lookUp(filepath.Join(prefix, layout.sign)).found {
			b.showParts(prefix, layout.parts)
		}
	}
	return b.wanted[dir] == Step{ReadOnly, dir, dir}
}

// showParts shows a part that is a link as a link, and not what it leads to.
func (b *builder) showParts(prefix, parts string) {
	for part := range strings.FieldsSeq(parts) {
		path := filepath.Join(prefix, part)
		if route, ok := b.trace(path); ok && route.end == path {
			b.show(path)
		} else if ok && route.links[0].Path == path {
			b.want(route.links[0])
		}
	}
}

// addSurroundings shows what a program needs that is reached from elsewhere.
func (b *builder) addSurroundings(program string) {
	dir := filepath.Dir(program)
	if b.scanned[dir] || b.isSystem(dir) {
		return
	}
	if b.addInstallation(dir) {
		if !strings.Contains(program, "/node_modules/") {
			b.addFolder(dir)
		}
	} else if filepath.Base(filepath.Dir(dir)) == "versions" && !b.isCommon(dir) {
		b.show(dir) // A self-updating program keeps each release's files together.
	}
}

// addCompanions serves the tools that seek their files through HOME, which is
// another folder in the sandbox.
func (b *builder) addCompanions(dir string) {
	home := b.host.Env["HOME"]
	if b.lookUp(filepath.Join(dir, "rustup")).found {
		rustup := cmp.Or(b.host.Env["RUSTUP_HOME"], filepath.Join(home, ".rustup"))
		if route, ok := b.trace(rustup); ok && filepath.IsAbs(rustup) {
			b.showParts(route.end, "toolchains settings.toml update-hashes downloads tmp")
			b.env["RUSTUP_HOME"] = route.end
		}
	}
	// What `pip install --user` put there.
	if local := filepath.Dir(dir); local == filepath.Join(realPath(home), ".local") {
		names, _ := readFolder(filepath.Join(local, "lib"))
		for _, name := range names {
			if strings.HasPrefix(name.Name(), "python") {
				b.showParts(local, "lib/"+name.Name())
				b.env["PYTHONUSERBASE"] = local
			}
		}
	}
}

// isCommon reports whether a folder holds the files of many programs or people.
func (b *builder) isCommon(dir string) bool {
	return slices.Contains([]string{"/", "/home"}, filepath.Dir(dir)) ||
		slices.Contains([]string{".local", ".config", ".cache", "tmp"}, filepath.Base(dir)) ||
		containsAny(dir, b.homes...) || containsAny(dir, realPath(b.host.Env["XDG_DATA_HOME"]))
}
