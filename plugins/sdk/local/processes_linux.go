package local

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

func processes() (all []process) {
	entries, _ := os.ReadDir("/proc") // What was read before an error still counts.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // It may have gone.
		p, state := process{pid: pid}, ""
		// The program's name comes first, in brackets, and may hold anything.
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &p.group, &p.session)
		if err == nil && state != "Z" {
			all = append(all, p)
		}
	}
	return all
}
