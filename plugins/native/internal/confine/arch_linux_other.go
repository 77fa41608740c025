//go:build linux && !amd64 && !arm64

package confine

// No process has this architecture, so the filter would let none run. There is no
// guest for these machines either, which is what the user is told.
const auditArch = 0

var olderModes []argument
