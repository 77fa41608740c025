package files

import "os"

// SocketParent is the temporary folder, unless that leaves no room for the rest of a
// socket's path, which the kernel limits to about a hundred bytes.
func SocketParent() string {
	const longest = 55
	if dir := os.TempDir(); len(dir) <= longest {
		return dir
	}
	return "/tmp"
}
