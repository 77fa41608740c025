package cliagent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxLogin = 1 << 20

// HostFolder is where an agent's program keeps its files on the host: what the
// variable names, or else inHome under HOME. It is empty if neither is absolute.
func HostFolder(hostEnv map[string]string, variable, inHome string) string {
	if folder := hostEnv[variable]; filepath.IsAbs(folder) {
		return folder
	}
	if home := hostEnv["HOME"]; filepath.IsAbs(home) {
		return filepath.Join(home, inHome)
	}
	return ""
}

// ReadLogin decodes a JSON file of up to 1 MiB in a [HostFolder]. Whatever T has
// no field for is left behind. The cure is a sentence on how to log in.
func ReadLogin[T any](folder, name, cure string) (T, error) {
	var login T
	if folder == "" {
		return login, sdk.Failf(sdk.FailureLogin, "the option login is set, but HOME is not, so no login can be found. Set HOME")
	}
	path := filepath.Join(folder, name)
	data, err := readSmall(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return login, sdk.Failf(sdk.FailureLogin, "the option login is set, but there is no login in %s. %s", path, cure)
	case err != nil:
		return login, sdk.Failf(sdk.FailureLogin, "cannot read the login: %v. %s", err, cure)
	case json.Unmarshal(data, &login) != nil:
		// The decoder's own error can quote the file.
		return login, sdk.Failf(sdk.FailureLogin, "%s is not in the format of a login. %s", path, cure)
	}
	return login, nil
}

func readSmall(path string) ([]byte, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxLogin+1))
	if len(data) > maxLogin {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxLogin>>20)
	}
	return data, err
}

// CheckExpiry refuses a login whose access token has run out, since a sandbox
// gets nothing to renew it with. An expiry that is not known passes.
func CheckExpiry(agent, program string, expiresAt time.Time) error {
	if expiresAt.Unix() <= 0 || time.Now().Before(expiresAt) {
		return nil
	}
	return sdk.Failf(sdk.FailureLogin, "your %s login expired at %s. %s", agent, expiresAt.Format(time.DateTime), RenewLogin(program))
}

// RenewLogin is the cure for a lent login that has stopped working.
func RenewLogin(program string) string {
	return "A sandbox cannot renew a login: use `" + program + "` on the host once, which does, and try again"
}

// LoginPowers is what Validate returns for the option login.
func LoginPowers(agent string, login bool) []string {
	if !login {
		return nil
	}
	return []string{"lends your " + agent + " login to the sandbox"}
}
