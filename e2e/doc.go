// Package e2e tests Sandcastle as its users meet it: the built binaries and the
// public library, with real git, plugins and sandboxes. The agents are shell
// scripts, or real agent programs that talk to a scripted model.
package e2e
