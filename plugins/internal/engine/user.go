package engine

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// usualID is the user and group that images are built for unless told otherwise.
const usualID = 1000

type user struct{ uid, gid int }

func hostUser() user { return user{os.Getuid(), os.Getgid()} }

func (u user) String() string { return fmt.Sprintf("%d:%d", u.uid, u.gid) }

// chooseUser returns the agent's user. Mapped means that it is root only because
// that is who owns the host user's files in a container, so that no image can be
// expected to have been built for it.
func chooseUser(s settings, host user, rootless bool) (agent user, mapped bool) {
	if !rootless {
		agent = host
	}
	mapped = agent.uid == 0
	if s.UID != nil {
		agent.uid = *s.UID
	}
	if s.GID != nil {
		agent.gid = *s.GID
	}
	return agent, mapped && agent.uid == 0
}

// numericUser reads an image's USER, and fails if that is a name or is not set.
func numericUser(imageUser string) (uid int, ok bool) {
	name, _, _ := strings.Cut(imageUser, ":")
	uid, err := strconv.Atoi(name)
	return uid, err == nil
}
