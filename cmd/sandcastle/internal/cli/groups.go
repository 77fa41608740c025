package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// helpGroups are the headings of `sandcastle --help`, in the order in which a newcomer needs them.
var helpGroups = []struct {
	title    string
	commands []string
}{
	{"Set up a project", []string{"doctor", "init", "trust", "validate"}},
	{"Run an agent", []string{"interactive", "merge", "run", "shell", "solve"}},
	{"Work a backlog", []string{"pipeline", "report", "retry", "tasks", "work"}},
	{"Watch, resume and clean up runs", []string{"diff", "discard", "gc", "logs", "ps", "resume", "show", "stop"}},
	{"Serve a browser or another agent", []string{"mcp", "serve"}},
	{"Manage sandboxes, images and plugins", []string{"apple", "docker", "plugin", "podman", "sandbox"}},
}

func groupCommands(root *cobra.Command) {
	for _, group := range helpGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range root.Commands() {
			if slices.Contains(group.commands, command.Name()) {
				command.GroupID = group.title
			}
		}
	}
}
