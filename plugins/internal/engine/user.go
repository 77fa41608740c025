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

// chooseUser returns the agent's user, given the container user who owns the
// host user's files. Mapped means that the agent is root only for that reason, so
// that no image can be expected to have been built for it.
func chooseUser(s settings, owner user) (agent user, mapped bool) {
	agent = owner
	if s.UID != nil {
		agent.uid = *s.UID
	}
	if s.GID != nil {
		agent.gid = *s.GID
	}
	return agent, owner.uid == 0 && agent.uid == 0
}

// numericUser reads an image's USER, and fails if that is a name or is not set.
// A group that is not a number is taken to be the user's own.
func numericUser(imageUser string) (u user, ok bool) {
	name, group, _ := strings.Cut(imageUser, ":")
	uid, err := strconv.Atoi(name)
	if err != nil || uid < 0 || uid > maxID {
		return user{}, false
	}
	if gid, err := strconv.Atoi(group); err == nil && gid >= 0 && gid <= maxID {
		return user{uid, gid}, true
	}
	return user{uid, uid}, true
}
