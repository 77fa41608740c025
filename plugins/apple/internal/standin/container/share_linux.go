package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// share turns values of --volume into Docker's. As with virtiofs, what the container's
// user does to shared files is done as the host's user.
func share(name, user string, volumes []string) ([]string, error) {
	type volume struct{ source, folder, rest string }
	var all []volume
	holding, readOnly := map[string]bool{}, map[string]bool{}
	for _, text := range volumes {
		parts := strings.Split(text, ":")
		if len(parts) < 2 || len(parts) > 3 || !filepath.IsAbs(parts[0]) {
			return nil, failure("invalidArgument", "invalid volume format "+text)
		}
		source, err := filepath.EvalSymlinks(parts[0])
		if err != nil {
			return nil, failure("invalidArgument", "path '"+parts[0]+"' does not exist")
		}
		if ignored := setting("ignore"); ignored == parts[1] {
			continue
		} else if len(parts) == 3 && ignored == parts[2] {
			parts = parts[:2]
		}
		v := volume{source, source, strings.Join(parts[1:], ":")}
		if info, err := os.Stat(source); err == nil && !info.IsDir() {
			v.folder = filepath.Dir(source)
			holding[v.folder] = true
		}
		// The machine has each folder once, and the last mount says how.
		readOnly[v.folder] = strings.HasSuffix(v.rest, ":ro")
		all = append(all, v)
	}
	mapping, err := swapWithRoot(user)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	var binds []string
	for i, v := range all {
		if holding[v.source] {
			continue
		}
		at := state(filepath.Join("shares", name, strconv.Itoa(i)))
		if err := mountMapped(v.folder, at, mapping, readOnly[v.folder]); err != nil {
			return nil, fmt.Errorf("sharing %s: %w", v.folder, err)
		}
		binds = append(binds, "--volume", at+strings.TrimPrefix(v.source, v.folder)+":"+v.rest)
	}
	return binds, nil
}

// swapWithRoot returns a user namespace in which the user and root have changed places.
func swapWithRoot(user string) (*os.File, error) {
	var uid, gid int
	if _, err := fmt.Sscanf(user, "%d:%d", &uid, &gid); err != nil {
		return nil, fmt.Errorf("the stand-in takes only UID:GID, not %q", user)
	}
	swap := func(id int) []syscall.SysProcIDMap {
		if id == 0 {
			return []syscall.SysProcIDMap{{Size: 1}}
		}
		return []syscall.SysProcIDMap{{HostID: id, Size: 1}, {ContainerID: id, Size: 1}}
	}
	holder := exec.Command("sleep", "60")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: swap(uid), GidMappings: swap(gid)}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	defer func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
}

func mountMapped(folder, at string, mapping *os.File, readOnly bool) error {
	if err := os.MkdirAll(at, 0o755); err != nil {
		return err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, folder, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(mapping.Fd()), Propagation: unix.MS_PRIVATE}
	if readOnly {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attributes); err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, at, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func unshare(name string) {
	shares, _ := filepath.Glob(state(filepath.Join("shares", name, "*")))
	for _, at := range shares {
		_ = unix.Unmount(at, unix.MNT_DETACH)
		_ = os.Remove(at)
	}
}
