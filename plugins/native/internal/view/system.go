package view

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxHosts bounds the copy of /etc/hosts, which block lists can make huge.
const maxHosts = 1 << 20

var systemFolders = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /sys/devices/system/cpu`)

// settings are what programs need of /etc. The rest may hold secrets, as
// gitconfig, npmrc and ssl/private do.
var settings = strings.Fields(`
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path
	/etc/resolv.conf /etc/host.conf /etc/gai.conf /etc/services /etc/protocols
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/crypto-policies
	/etc/ca-certificates/extracted /var/lib/ca-certificates /etc/static/ssl
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/pki/java
	/etc/localtime /etc/timezone /etc/locale.alias /etc/os-release /etc/debian_version
	/etc/terminfo /etc/inputrc /etc/shells /etc/mime.types /etc/magic /etc/fonts
	/etc/java /etc/java-* /etc/maven/m2.conf /etc/maven/logging`)

func (b *builder) addSystem() {
	for _, path := range systemFolders {
		b.follow(path)
	}
	// Root could read every service's private files there.
	if !b.host.Root {
		b.follow("/opt")
	}
	for _, pattern := range settings {
		paths := []string{pattern}
		if strings.Contains(pattern, "*") {
			paths, _ = filepath.Glob(pattern) // The patterns are well formed.
		}
		for _, path := range paths {
			if resolved, ok := b.follow(path); ok {
				b.coverRootOnly(resolved)
			}
		}
	}
	b.coverRootOnly("/usr/local/etc")
}

// follow shows what path leads to, and the links on the way.
func (b *builder) follow(path string) (resolved string, ok bool) {
	route, ok := b.trace(path)
	if ok {
		b.showLinks(route)
		b.show(route.end)
	}
	return route.end, ok
}

// coverRootOnly hides the settings that an ordinary user could not read.
func (b *builder) coverRootOnly(top string) {
	if !b.host.Root {
		return
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			b.wanted[path] = Step{Kind: Cover, Path: path}
		}
		return nil
	})
}

// ownSteps are what a sandbox has in place of the host's.
func ownSteps(host Host) []Step {
	tmp, varTmp := Step{Writable, "/tmp", realPath(host.PrivateTmp)}, Step{Writable, "/var/tmp", realPath(host.PrivateTmp)}
	if host.TmpBytes > 0 {
		// A link for the second would be in the way of a program on the PATH that is under it.
		size := strconv.FormatInt(host.TmpBytes, 10)
		tmp, varTmp = Step{Scratch, "/tmp", size}, Step{Scratch, "/var/tmp", size}
	}
	home := Step{Writable, Home, realPath(host.PrivateHome)}
	if host.Hardened && host.TmpBytes > 0 {
		home = Step{Scratch, Home, tmp.From}
	}
	steps := []Step{
		home, tmp, varTmp,
		// Through /proc/self/exe, a command could change a guest on a writable mount.
		{ReadOnly, Guest, realPath(host.Guest)},

		{File, "/etc/passwd", fmt.Sprintf("root:x:0:0::/root:/bin/false\nagent:x:%d:%d::%s:%s\nnobody:x:65534:65534::/:/bin/false\n", UID, GID, Home, shell())},
		{File, "/etc/group", fmt.Sprintf("root:x:0:\nagent:x:%d:\nnogroup:x:65534:\n", GID)},
		{File, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
		{File, "/etc/hostname", Hostname + "\n"},
		{File, "/etc/hosts", hosts()},
		{Link, "/etc/mtab", "/proc/self/mounts"},

		{Scratch, "/dev/shm", ""},
		{Terminals, "/dev/pts", ""},
		{Link, "/dev/ptmx", "pts/ptmx"},
		{Link, "/dev/fd", "/proc/self/fd"},
		{Link, "/dev/stdin", "fd/0"},
		{Link, "/dev/stdout", "fd/1"},
		{Link, "/dev/stderr", "fd/2"},
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		steps = append(steps, Step{Device, "/dev/" + name, "/dev/" + name})
	}
	return steps
}

func hosts() string {
	own := "127.0.0.1 localhost " + Hostname + "\n::1 localhost\n"
	file, err := os.Open("/etc/hosts")
	if err != nil {
		return own
	}
	defer file.Close()
	return own + hostsIn(file)
}

// hostsIn cuts between lines, since the start of a name may be another host's.
func hostsIn(file io.Reader) string {
	read, _ := io.ReadAll(io.LimitReader(file, maxHosts+1)) // Whatever was read is of use.
	text := string(read)
	if len(text) <= maxHosts {
		return text
	}
	whole := text[:strings.LastIndexByte(text[:maxHosts], '\n')+1]
	return whole + fmt.Sprintf("# The host's file is cut here, at the limit of %d MiB: move the names that you need to its top.\n", maxHosts>>20)
}

func shell() string {
	if exists("/bin/bash") {
		return "/bin/bash"
	}
	return "/bin/sh"
}
