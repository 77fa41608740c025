// Package confine starts the guest inside new Linux namespaces.
//
// Go cannot run code between fork and exec, so the plugin starts itself again as
// the sandbox's first process. That one builds the root, gives up its powers,
// and becomes the guest.
package confine
