package server

import "strconv"

// Watched are the limits that the guest enforces itself, where no cgroup does. Zero is none.
type Watched struct {
	MemoryBytes, Processes int64
}

// Args returns the guest's arguments for them.
func (w Watched) Args() []string {
	if w == (Watched{}) {
		return nil
	}
	return []string{"watch", strconv.FormatInt(w.MemoryBytes, 10), strconv.FormatInt(w.Processes, 10)}
}

// CutWatched takes what [Watched.Args] gave from the start of args, if it is there.
func CutWatched(args []string) (_ Watched, rest []string) {
	if len(args) >= 3 && args[0] == "watch" {
		memory, err1 := strconv.ParseInt(args[1], 10, 64)
		processes, err2 := strconv.ParseInt(args[2], 10, 64)
		if err1 == nil && err2 == nil {
			return Watched{memory, processes}, args[3:]
		}
	}
	return Watched{}, args
}
