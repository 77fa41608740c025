//go:build !linux

package confine

// EnterIfAsked does nothing, since only Linux has native sandboxes.
func EnterIfAsked() {}
