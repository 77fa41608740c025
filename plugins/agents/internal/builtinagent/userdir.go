package builtinagent

import "path/filepath"

// userDir takes the host's own variables, never the run's, which a repository may set.
func userDir(hostEnv map[string]string) string {
	for _, dir := range []string{hostEnv["XDG_CONFIG_HOME"], filepath.Join(hostEnv["HOME"], ".config")} {
		if filepath.IsAbs(dir) {
			return filepath.Join(dir, "sandcastle")
		}
	}
	return ""
}
