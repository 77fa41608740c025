package cli

import "github.com/spf13/cobra"

// Commands returns every command that the help lists, to be described and not run.
func Commands() *cobra.Command {
	a := &app{}
	root := a.rootCommand()
	a.addImageCommands(root, nil)
	groupCommands(root)
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}
